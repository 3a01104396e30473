#include "base/error.h"

#include <fmt/core.h>

#include <cstdio>
#include <system_error>

#include "base/job.h"
#include "base/text.h"

namespace weft {

Error system_error(std::string_view what, int code) {
  return Error(fmt::format("{}: {}", what, std::generic_category().message(code)));
}

void warn(std::string_view message) {
  if (Job* job = Job::current()) return job->keep_warning(printable(message));
  std::fputs(fmt::format("weft: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace weft
