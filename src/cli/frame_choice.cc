#include "cli/frame_choice.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace weft {
namespace {

int64_t parse_frame_number(std::string_view text) {
  const std::string digits(trim(text));
  const char* end = digits.data() + digits.size();
  int64_t number = 0;
  if (const auto [stop, error] = std::from_chars(digits.data(), end, number);
      error != std::errc() || stop != end) {
    throw UsageError(fmt::format("\"{}\" is not the number of a frame, such as 412", text));
  }
  return number;
}

}  // namespace

std::string quote_on_one_line(std::string_view word) {
  if (printable(word) == word) return shell_quote(word);
  std::string escaped = "$'";
  for (const unsigned char c : word) {
    escaped += std::isalnum(c) != 0 || c == '.' || c == '/' ? std::string(1, static_cast<char>(c))
                                                            : fmt::format("\\x{:02x}", c);
  }
  return escaped + "'";
}

void FrameChoice::declare(Options& options) {
  options.value("--frame", "N", "Explain this frame, late or not, and no other",
                [this](const std::string& text) {
                  options_.frame = parse_frame_number(text);
                  as_typed_ += fmt::format(" --frame {}", *options_.frame);
                });
  options.value("--per", "SLICE", "Take each slice of this name as a frame",
                [this](const std::string& name) {
                  options_.per = name;
                  as_typed_ += " --per " + quote_on_one_line(name);
                });
  options.value("--deadline", "TIME",
                "A frame is late if it takes longer, such as 33ms; 0 for no deadline",
                [this](const std::string& text) {
                  options_.deadline = parse_duration(text);
                  as_typed_ += " --deadline " + shell_quote(text);
                });
}

}  // namespace weft
