#include <fmt/core.h>

#include <filesystem>

#include "base/child_process.h"
#include "base/error.h"
#include "capture/adapters.h"
#include "capture/record_command.h"
#include "cli/capture_arguments.h"
#include "cli/delivery.h"
#include "cli/preview.h"
#include "cli/subject_arguments.h"

namespace weft {
namespace {

class RecordCommand final : public Command {
 public:
  Help help() const override {
    return {"record", "Record a command, a running process, or with neither the whole system",
            "weft record -o run.weft --disable 'dnn:im2col*' -- ./app --input video.mp4",
            "[-p PID | -- COMMAND...]"};
  }

  void declare(Options& options) override {
    arguments_.declare(options);
    subject_.declare(options);
  }

  int failure_status() const override { return kCaptureFailed; }

  int run() override {
    subject_.check();
    config_ = config_from_options(arguments_.uses());
    for (const std::string& warning : config_.warnings) warn(warning);
    const std::optional<RunningProgram> program(subject_.pid);
    Delivery delivery(config_);

    const HeldSignals signals;
    prepare_to_record(warn);
    CapturePlan plan = plan_for(subject_.command, program);
    plan.recording_path = delivery.recording_path();
    auto capture =
        std::make_unique<Capture>(config_, std::move(plan), claim_output(config_.output));
    const auto deliver = [&](Capture& finished) { return this->deliver(finished, delivery); };
    if (program) return record_running(*capture, *program, signals, deliver);
    if (subject_.command.empty()) return record_system(*capture, signals, deliver);

    for (const Adapter& adapter : adapters()) {
      if (config_.adapters && adapter.is_built && !adapter.is_installed())
        warn(adapter.path() + " is missing, so " + adapter.title + " is not recorded");
    }
    try {
      return record_command(std::move(capture), subject_.command, signals, deliver);
    } catch (const LaunchError& error) {
      warn(error.what());
      return error.status();
    }
  }

 private:
  std::vector<std::string> deliver(Capture& capture, Delivery& delivery) const {
    const CaptureReport& report = capture.report();
    if (const std::string why = why_void(report);
        !why.empty() && report.started && delivery.would_replace_a_file())
      return {fmt::format("{}, so {} stays as it was", why, config_.output)};
    const Preview preview = Preview::of_recording(capture.files(), report.events != 0);
    std::vector<std::string> lines = delivery.deliver(capture, preview.program);
    if (const auto absence = describe_absence(report, config_)) lines.push_back(*absence);
    if (report.is_empty()) return lines;
    lines.push_back(delivery.next_step(preview.can_be_explained));
    if (!preview.advice.empty() && config_.system.frame_functions.empty())
      lines.back() += fmt::format("; {}", preview.advice);
    return lines;
  }

  CaptureArguments arguments_;
  CaptureConfig config_;
  SubjectArguments subject_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace weft
