#include <fmt/core.h>

#include <filesystem>

#include "base/child_process.h"
#include "base/error.h"
#include "capture/adapters.h"
#include "capture/record_command.h"
#include "cli/capture_arguments.h"
#include "cli/delivery.h"

namespace weft {
namespace {

class RecordCommand final : public Command {
 public:
  Help help() const override {
    return {"record", "Record a command and its children; or with none, the whole system",
            "weft record -o run.weft --disable 'dnn:im2col*' -- ./app --input video.mp4",
            "[-- COMMAND...]"};
  }

  void declare(Options& options) override {
    arguments_.declare(options);
    options.command_line(command_);
  }

  int failure_status() const override { return kCaptureFailed; }

  int run() override {
    config_ = config_from_options(arguments_.uses());
    for (const std::string& warning : config_.warnings) warn(warning);
    Delivery delivery(config_);

    const HeldSignals signals;
    prepare_to_record(warn);
    auto capture = std::make_unique<Capture>(
        config_,
        CapturePlan{.subject = command_.empty() ? CapturePlan::kSystem : CapturePlan::kCommand,
                    .recording_path = delivery.recording_path(),
                    .tell = warn,
                    .command = command_},
        claim_output(config_.output));
    const auto deliver = [&](Capture& finished) { return this->deliver(finished, delivery); };
    if (command_.empty()) return record_system(*capture, signals, deliver);

    for (const Adapter& adapter : adapters()) {
      if (config_.adapters && adapter.is_built && !adapter.is_installed())
        warn(adapter.path() + " is missing, so " + adapter.title + " is not recorded");
    }
    try {
      return record_command(std::move(capture), command_, signals, deliver);
    } catch (const LaunchError& error) {
      warn(error.what());
      return error.status();
    }
  }

 private:
  std::vector<std::string> deliver(Capture& capture, Delivery& delivery) const {
    const CaptureReport& report = capture.report();
    if (const std::string why = why_void(report, command_);
        !why.empty() && report.started && delivery.would_replace_a_file())
      return {fmt::format("{}, so {} stays as it was", why, config_.output)};
    std::vector<std::string> lines = delivery.deliver(capture);
    const auto absence = describe_absence(report, config_, command_);
    if (absence) lines.push_back(*absence);
    if (!absence || report.system_events != 0) lines.push_back(delivery.next_step());
    return lines;
  }

  CaptureArguments arguments_;
  CaptureConfig config_;
  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace weft
