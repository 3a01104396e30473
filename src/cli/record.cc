#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <optional>

#include "base/child_process.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "capture/record_command.h"
#include "cli/command.h"
#include "config/options.h"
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
    for (const CaptureOption& option : capture_options()) {
      const std::string names(option.names);
      const std::string help(option.help);
      if (option.placeholder.empty()) {
        options.flag(names, help, flags_[&option]);
      } else {
        options.value(
            names, std::string(option.placeholder), help,
            [this, &option](const std::string& text) { uses_.push_back({&option, text}); });
      }
    }
    options.command_line(command_);
  }

  int failure_status() const override { return kCaptureFailed; }

  int run() override {
    for (const auto& [option, given] : flags_) {
      if (given) uses_.push_back({option, ""});
    }
    config_ = config_from_options(uses_);
    if (command_.empty()) throw UsageError("there is no command to record: weft record -- ./app");
    for (const std::string& warning : config_.warnings) warn(warning);
    const ExportFormat* format = export_format();
    OutputFile output(config_.output);
    // Any other format is made from a recording, which stays if that fails.
    std::optional<OutputFile> recording;
    if (format != nullptr) recording.emplace(config_.output + ".weft");

    try {
      return record_command(
          config_, command_, recording ? *recording : output,
          [&](const CaptureReport& report, const std::vector<std::string>& problems) {
            if (report.command_failed && report.processes == 0 && output_has_content()) {
              return warn(
                  fmt::format("{} failed before anything was recorded, so {} stays as it was",
                              command_.front(), config_.output));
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
    return std::filesystem::is_regular_file(config_.output, missing) &&
           !std::filesystem::is_empty(config_.output, missing);
  }

  /// Null for our own.
  const ExportFormat* export_format() const {
    const std::string extension =
        to_lower(std::filesystem::path(config_.output).extension().string());
    const ExportFormat* format = find_export_format(config_.output);
    // Without an extension, it may be a device; but "-o app" must not replace the program.
    if (format != nullptr || extension == ".weft" ||
        (extension.empty() && config_.output != "-" && !output_has_content())) {
      return format;
    }
    throw UsageError(
        fmt::format("{} names no format; use .weft, {}", config_.output, export_extensions()));
  }

  /// On stderr: stdout is the command's.
  void tell(const CaptureReport& report, const std::vector<std::string>& problems, uint64_t bytes,
            bool exported) const {
    warn(fmt::format("wrote {} ({}): {} in {}{}", config_.output, format_size(bytes),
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
          std::filesystem::path(config_.output).replace_extension(".pftrace");
      warn(fmt::format("next: weft summary {0}, or weft convert {0} -o {1}",
                       shell_quote(config_.output), shell_quote(exported_path)));
    }
  }

  std::vector<OptionUse> uses_;
  std::map<const CaptureOption*, bool> flags_;
  CaptureConfig config_;
  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace weft
