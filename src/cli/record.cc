#include <fmt/core.h>

#include <filesystem>
#include <optional>

#include "base/child_process.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "capture/record_command.h"
#include "cli/command.h"
#include "export/formats.h"
#include "import/load.h"

namespace weft {
namespace {

class RecordCommand final : public Command {
 public:
  Help help() const override {
    return {"record", "Run a command, and record it and its children",
            "weft record -o run.weft --disable 'dnn:im2col*' -- ./app --input video.mp4"};
  }

  void declare(Options& options) override {
    using Text = const std::string&;
    options.value("-o,--output", "FILE",
                  "Where to write: .weft, or any format of convert (trace.weft)",
                  [this](Text text) { output_ = text; });
    options.value("--mode", "MODE", "When a buffer is full: stream (default), ring or fill",
                  [this](Text text) { config_.mode = parse_buffer_mode(text); });
    options.value("--buffer", "SIZE", "The buffer of each process (32M)",
                  [this](Text text) { config_.buffer_bytes = parse_buffer_size(text); });
    options.value("--duration", "TIME", "Stop recording after this long; the command runs on",
                  [this](Text text) {
                    if (const Duration duration = parse_duration(text); duration != 0) {
                      config_.duration = duration;
                    }
                  });
    options.value("--enable", "GLOB,...", "Record these: CATEGORY, NAME or CATEGORY:NAME",
                  [this](Text text) { config_.add_event_rules(true, text); });
    options.value("--disable", "GLOB,...", "Leave these out; the last match counts",
                  [this](Text text) { config_.add_event_rules(false, text); });
    options.value("--log-level", "[SOURCE=]LEVEL",
                  "verbose, debug, info (default), warning, error, fatal or off",
                  [this](Text text) { config_.add_log_rules(text); });
    options.value("--clock", "CLOCK", "auto (default), counter or system",
                  [this](Text text) { config_.clock = parse_host_clock(text); });
    options.flag("--no-adapters", "Do not trace OpenCL", no_adapters_);
    options.command_line(command_);
  }

  int failure_status() const override { return kCaptureFailed; }

  int run() override {
    if (command_.empty()) throw UsageError("there is no command to record: weft record -- ./app");
    config_.adapters = !no_adapters_;
    const ExportFormat* format = export_format();
    OutputFile output(output_);
    // Any other format is made from a recording, which stays if that fails.
    std::optional<OutputFile> recording;
    if (format != nullptr) recording.emplace(output_ + ".weft");

    try {
      return record_command(
          config_, command_, recording ? *recording : output,
          [&](const CaptureReport& report, const std::vector<std::string>& problems) {
            if (report.command_failed && report.processes == 0 && output_has_content()) {
              return warn(
                  fmt::format("{} failed before anything was recorded, so {} stays as it was",
                              command_.front(), output_));
            }
            if (format != nullptr) {
              format->write(load_trace({&recording->partial_path(), 1}), output.file());
            }
            output.commit();
            tell(report, problems, format != nullptr ? output.file().size() : report.bytes,
                 format != nullptr);
          });
    } catch (const LaunchError& error) {
      warn(error.what());
      return error.status();
    }
  }

 private:
  bool output_has_content() const {
    std::error_code missing;
    return std::filesystem::is_regular_file(output_, missing) &&
           !std::filesystem::is_empty(output_, missing);
  }

  /// Null for our own.
  const ExportFormat* export_format() const {
    const std::string extension = to_lower(std::filesystem::path(output_).extension().string());
    const ExportFormat* format = find_export_format(output_);
    // Without an extension, it may be a device; but "-o app" must not replace the program.
    if (format != nullptr || extension == ".weft" ||
        (extension.empty() && output_ != "-" && !output_has_content())) {
      return format;
    }
    throw UsageError(
        fmt::format("{} names no format; use .weft, {}", output_, export_extensions()));
  }

  /// On stderr: stdout is the command's.
  void tell(const CaptureReport& report, const std::vector<std::string>& problems, uint64_t bytes,
            bool exported) const {
    warn(fmt::format("wrote {} ({}): {} in {}{}", output_, format_size(bytes),
                     format_count(report.events, "event"), format_duration(report.duration),
                     report.lost_nothing() ? ", none lost" : ""));
    for (const std::string& problem : problems) warn(problem);
    if (report.processes == 0 && report.lost_nothing()) {
      warn(
          fmt::format("{} did not load libweft{}; include <weft/weft.h> to add events to a program",
                      command_.front(), config_.adapters ? " or use OpenCL" : ""));
    } else if (exported) {
      warn("next: open it at https://ui.perfetto.dev");
    } else {
      const std::string exported_path =
          std::filesystem::path(output_).replace_extension(".pftrace");
      warn(fmt::format("next: weft summary {0}, or weft convert {0} -o {1}", shell_quote(output_),
                       shell_quote(exported_path)));
    }
  }

  CaptureConfig config_;
  std::string output_ = "trace.weft";
  bool no_adapters_ = false;
  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace weft
