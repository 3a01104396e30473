#include <fmt/core.h>

#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/child_process.h"
#include "base/error.h"
#include "capture/adapters.h"
#include "capture/record_command.h"
#include "cli/command.h"
#include "cli/delivery.h"
#include "config/options.h"

namespace weft {
namespace {

class RecordCommand final : public Command {
 public:
  Help help() const override {
    return {"record", "Record a command and its children; or with none, the whole system",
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
    for (const std::string& warning : config_.warnings) warn(warning);
    Delivery delivery(config_);

    const HeldSignals signals;
    prepare_to_record(warn);
    auto capture = std::make_unique<Capture>(
        config_,
        CapturePlan{.subject = command_.empty() ? CapturePlan::kSystem : CapturePlan::kCommand,
                    .recording_path = delivery.recording_path(),
                    .tell = warn},
        claim_output());
    const auto deliver = [&](Capture& finished) { return this->deliver(finished, delivery); };
    if (command_.empty()) return record_system(*capture, signals, deliver);

    if (config_.adapters && !std::filesystem::exists(opencl_layer_path())) {
      warn(opencl_layer_path() + " is missing, so OpenCL is not recorded");
    }
    try {
      return record_command(std::move(capture), command_, signals, deliver);
    } catch (const LaunchError& error) {
      warn(error.what());
      return error.status();
    }
  }

 private:
  /// Of two recorders with one output, the later would replace the other's work.
  Ledger claim_output() const {
    std::error_code missing;
    if (std::filesystem::is_other(config_.output, missing)) return Ledger::create();
    const std::string name = Ledger::name_for(config_.output);
    if (auto ledger = Ledger::create(name)) return std::move(*ledger);
    const auto other = Ledger::peek(name, Ledger::kPid);
    if (!other) return Ledger::create();
    throw Error(fmt::format("process {} is recording to {} already; choose another with -o", *other,
                            config_.output));
  }

  int record_system(Capture& capture, const HeldSignals& signals, const Deliver& deliver) const {
    capture.poll();
    warn(fmt::format(
        "recording the system, and {} programs that have WEFT_SYSTEM=1 ({} now); {}",
        geteuid() == 0 ? "all" : "your", capture.report().processes,
        config_.duration ? "for " + format_duration(*config_.duration) : "Ctrl-C ends it"));
    const Conclusion conclusion = record_until(capture, signals, [] { return false; }, deliver);
    for (const std::string& line : conclusion.lines) warn(line);
    return conclusion.succeeded ? 0 : kCaptureFailed;
  }

  std::vector<std::string> deliver(Capture& capture, Delivery& delivery) const {
    const CaptureReport& report = capture.report();
    if (report.command_failed && report.processes == 0 && delivery.would_replace_a_file()) {
      return {fmt::format("{} failed before anything was recorded, so {} stays as it was",
                          command_.front(), config_.output)};
    }
    std::vector<std::string> lines = delivery.deliver(capture);
    const bool no_program =
        report.processes == 0 && report.lost_nothing() && !report.met_busy_program;
    if (no_program) {
      lines.push_back(
          command_.empty()
              ? "no program took part; start yours with WEFT_SYSTEM=1"
              : fmt::format(
                    "{} did not load libweft{}; include <weft/weft.h> to add events to a program",
                    command_.front(), config_.adapters ? ", or use OpenCL or ONNX Runtime" : ""));
    }
    if (!no_program || report.system_events != 0) lines.push_back(delivery.next_step());
    return lines;
  }

  std::map<const CaptureOption*, bool> flags_;
  std::vector<OptionUse> uses_;
  CaptureConfig config_;
  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace weft
