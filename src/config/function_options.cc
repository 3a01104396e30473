#include "config/function_options.h"

#include <fmt/core.h>
#include <strings.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

namespace weft {
namespace {

/// Beyond this, sampling takes much of the CPU that it measures.
constexpr uint32_t kHighestStackRate = 10'000;

}  // namespace

uint32_t parse_stack_rate(std::string_view text) {
  std::string word(trim(text));
  if (strcasecmp(word.c_str(), "off") == 0) return 0;
  if (word.size() > 2 && strcasecmp(word.c_str() + word.size() - 2, "hz") == 0)
    word.resize(word.size() - 2);
  const auto rate = parse_as<uint32_t>(trim(word));
  if (rate && *rate <= kHighestStackRate) return *rate;
  throw UsageError(fmt::format("\"{}\" is no rate; use 1 to {} samples a second, or off", text,
                               kHighestStackRate));
}

std::string parse_function(std::string_view text) {
  if (trim(text).empty()) throw UsageError("the function's name is empty");
  return std::string(trim(text));
}

void add_function_globs(std::string_view list, std::vector<std::string>& globs) {
  const size_t before = globs.size();
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || (list[at] == ',' && depth == 0)) {
      if (const std::string_view glob = trim(list.substr(start, at - start)); !glob.empty())
        globs.emplace_back(glob);
      start = at + 1;
    } else if (list[at] == '(' || (list[at] == '<' && list.find('>', at) != std::string::npos)) {
      ++depth;
    } else if (depth > 0 && (list[at] == ')' || list[at] == '>')) {
      --depth;
    }
  }
  if (globs.size() == before) throw UsageError("the list of functions is empty");
}

}  // namespace weft
