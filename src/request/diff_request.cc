#include "request/diff_request.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace weft {
namespace {

/// "5%" is 0.05. A bare number other than 0 could be either, and is a UsageError.
double parse_percentage(std::string_view text) {
  std::string digits(trim(text));
  if (digits.starts_with('+')) digits.erase(0, 1);
  const char* end = digits.data() + digits.size();
  double number = 0;
  const auto [rest, failure] = std::from_chars(digits.data(), end, number);
  const std::string_view unit = trim(std::string_view(rest, end));
  if (failure != std::errc() || !std::isfinite(number) || std::signbit(number) ||
      (unit != "%" && (number != 0 || !unit.empty()))) {
    throw UsageError(fmt::format("\"{}\" is not a percentage; write one like 5% or 2.5%", text));
  }
  return number / 100;
}

}  // namespace

void DiffRequest::declare(Options& options) {
  window.declare(options);
  options.value("--fail-over", "PERCENT",
                "Exit with 3 if an operator, stage or frame is slower by more than this, and "
                "with 4 if that is unclear",
                [this](const std::string& text) { fail_over = parse_percentage(text); });
}

diff::Diff DiffRequest::compare(const Trace& old_trace, const Trace& new_trace) const {
  diff::Diff result = diff::compare(old_trace, new_trace, fail_over);
  for (const std::string& warning : result.warnings) warn(warning);
  return result;
}

}  // namespace weft
