#include "request/frame_choice.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/number.h"
#include "base/shell_words.h"
#include "base/text.h"

namespace weft {
namespace {

int64_t parse_frame_number(std::string_view text) {
  if (const auto number = parse_as<int64_t>(trim(text))) return *number;
  throw UsageError(fmt::format("\"{}\" is not the number of a frame, such as 412", text));
}

void reject_both(const explain::Options& options) {
  if (options.per && options.thread)
    throw UsageError("--per and --thread both say what a frame is; use one of them");
}

}  // namespace

void FrameChoice::declare(Options& options) {
  options.value("--frame", "N", "Explain this frame, late or not, and no other",
                [this](const std::string& text) {
                  options_.frame = parse_frame_number(text);
                  as_typed_ += fmt::format(" --frame {}", *options_.frame);
                });
  options.value("--per", "SLICE",
                "Take as a frame each slice with this name, or that matches this glob",
                [this](const std::string& name) {
                  options_.per = name;
                  reject_both(options_);
                  as_typed_ += " --per " + quote_on_one_line(name);
                });
  options.value("--thread", "NAME",
                "Take as a frame each period of the thread with this name or id",
                [this](const std::string& name) {
                  options_.thread = name;
                  reject_both(options_);
                  as_typed_ += " --thread " + quote_on_one_line(name);
                });
  options.value("--deadline", "TIME",
                "A frame is late if it takes longer, such as 33ms; 0 for no deadline",
                [this](const std::string& text) {
                  options_.deadline = parse_duration(text);
                  as_typed_ += " --deadline " + shell_quote(text);
                });
}

}  // namespace weft
