#include <fmt/core.h>

#include "base/error.h"
#include "base/number.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output_formats.h"
#include "export/vcd/signals.h"
#include "request/frame_choice.h"
#include "request/trace_input.h"

namespace weft {
namespace {

chrome::View parse_view(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "task") return chrome::View::kTask;
  if (word == "thread") return chrome::View::kThread;
  throw UsageError(fmt::format("\"{}\" is no view; use task or thread", text));
}

SampleKind parse_sample_kind(std::string_view text) {
  for (const SampleKind kind : {SampleKind::kCpu, SampleKind::kBlocked}) {
    if (to_lower(trim(text)) == name_of(kind)) return kind;
  }
  throw UsageError(fmt::format("\"{}\" is no kind of sample; use cpu or blocked", text));
}

int parse_frame_bits(std::string_view text) {
  const int bits = parse_as<int>(trim(text)).value_or(0);
  if (bits < 1 || bits > vcd::kMostFrameBits) {
    throw UsageError(fmt::format("\"{}\" is not a number from 1 to {}", text, vcd::kMostFrameBits));
  }
  return bits;
}

/// In place of the recorded ones; 0 for none.
void set_deadline(Trace& trace, Duration deadline) {
  for (const FrameId id : trace.frames.ids()) {
    trace.frames.at<&Frame::deadline_ns>(id) = deadline == 0 ? MaybeInt() : deadline;
    FrameStatus& status = trace.frames.at<&Frame::status>(id);
    if (status != FrameStatus::kOk && status != FrameStatus::kMissed) continue;
    status =
        deadline != 0 && *trace.frames[id].dur > deadline ? FrameStatus::kMissed : FrameStatus::kOk;
  }
}

class ConvertCommand final : public Command {
 public:
  Help help() const override {
    if (find_output_format(".html") == nullptr) {
      return {"convert", "Write a trace in another format",
              "weft convert trace.weft -o trace.pftrace"};
    }
    return {"convert", "Write a trace as a report, or for Perfetto, Chrome or GTKWave",
            "weft convert trace.weft -o trace.html"};
  }

  void declare(Options& options) override {
    options.value("-o,--output", "FILE",
                  "What to write; the extension picks the format: " + output_extensions(),
                  [this](const std::string& path) { settings_.path = path; });
    input_.declare(options, TraceInput::kAlsoByOption);
    frames_.declare(options);

    const auto only_for = [&](std::string_view extension, const std::string& names,
                              const std::string& placeholder, const std::string& help, auto take) {
      if (find_output_format(extension) == nullptr) return;
      options.value(names, placeholder, fmt::format("For {}: {}", extension, help),
                    [=, this](const std::string& text) {
                      take(text);
                      special_uses_.emplace_back(names.substr(names.find("--")), extension);
                    });
    };
    only_for(".json", "-m,--view", "task|thread",
             "a row for each task (the default), or each thread",
             [this](const std::string& text) { settings_.view = parse_view(text); });
    only_for(".vcd", "--frame-bits", "N", "how many low bits of the frame number a bus carries (4)",
             [this](const std::string& text) { settings_.frame_bits = parse_frame_bits(text); });
    only_for(".folded", "--samples", "cpu|blocked",
             "where threads ran (the default), or where they were blocked",
             [this](const std::string& text) { settings_.samples = parse_sample_kind(text); });
    settings_.report.declare(std::bind_front(only_for, ".html"));
  }

  int run() override {
    const OutputFormat& format = choose_format();
    settings_.inputs = input_.paths();
    settings_.frames = frames_.options();
    refuse_to_replace(settings_.inputs, settings_.path);
    OutputFile::check(settings_.path);
    Trace trace = input_.load();
    settings_.readers = readers_of_conversion({&trace}, settings_.inputs);
    OutputFile output(settings_.path, settings_.readers);
    if (!format.explains && settings_.frames.deadline)
      set_deadline(trace, *settings_.frames.deadline);
    format.write(trace, settings_, output.file());
    output.commit();
    return 0;
  }

 private:
  const OutputFormat& choose_format() const {
    if (settings_.path.empty()) throw UsageError("name the file to write, as in -o trace.pftrace");
    const OutputFormat* format = find_output_format(settings_.path);
    if (format == nullptr) {
      throw UsageError(fmt::format("cannot tell which format {} is to have; end its name in {}",
                                   settings_.path, output_extensions()));
    }
    for (const auto& [option, extension] : special_uses_) {
      if (find_output_format(extension)->name != format->name)
        throw UsageError(fmt::format("{} is only for a {} file", option, extension));
    }
    const explain::Options& frames = frames_.options();
    if (!format->explains && (frames.frame || frames.per || frames.thread))
      throw UsageError(
          fmt::format("{} only for a report or for Perfetto, which show critical paths",
                      frames.thread ? "--thread is" : "--frame and --per are"));
    return *format;
  }

  TraceInput input_;
  FrameChoice frames_;
  OutputSettings settings_;
  /// Options that were given, with the one extension that each is for.
  std::vector<std::pair<std::string, std::string_view>> special_uses_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace weft
