// `weft record`, with its files on the workstation.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/helper_program.h"
#include "capture/adapters.h"
#include "capture/files/block_writer.h"
#include "capture/files/numbered_files.h"
#include "capture/record_command.h"
#include "remote/board/worker.h"

namespace weft::remote {
namespace {

#if defined(__aarch64__)
constexpr const char* kLoader = "/lib/ld-linux-aarch64.so.1";
#elif defined(__arm__)
constexpr const char* kLoader = "/lib/ld-linux-armhf.so.3";
#else
constexpr const char* kLoader = "/lib64/ld-linux-x86-64.so.2";
#endif

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The workstation does with its LocalFiles what is asked of these.
class RemoteFiles final : public Destination {
 public:
  explicit RemoteFiles(const Worker& worker)
      : worker_(worker), next_number_(worker.job.next_number) {}

  void write(std::span<const std::byte> block) override {
    worker_.send(FrameType::kTraceBytes, as_text(block));
  }
  bool can_split() const override { return worker_.job.can_split; }

  uint32_t end_part() override {
    worker_.send(FrameType::kEndPart);
    return take_number();
  }

  uint32_t add_snapshot(bool copies_output, const std::function<void(BlockSink&)>& fill) override {
    BlockWriter writer(
        [this](auto block) { worker_.send(FrameType::kSnapshotBlock, as_text(block)); });
    fill(writer);
    worker_.send(FrameType::kEndSnapshot, copies_output ? "copy" : "");
    return take_number();
  }

  std::string path_of(uint32_t number) const override {
    return numbered_path(worker_.job.stem, number);
  }

 private:
  uint32_t take_number() {
    while (std::ranges::binary_search(worker_.job.taken_numbers, next_number_)) ++next_number_;
    return next_number_++;
  }

  const Worker& worker_;
  uint32_t next_number_;
};

/// The board's own loader is asked, since a preload that fails would stop the command.
std::optional<std::string> why_no_adapters() {
  std::vector paths{preload_path()};
  for (const Adapter& adapter : adapters()) paths.insert(paths.end() - 1, adapter.path());
  for (const std::string& adapter : paths) {
    if (!std::filesystem::exists(adapter)) continue;
    if (!std::filesystem::exists(kLoader)) return fmt::format("it has no {}", kLoader);
    const HelperResult listing = run_helper({kLoader, "--list", adapter});
    const size_t missing = listing.output.find(" not found");
    if (missing != std::string::npos) {
      const size_t subject = listing.output.find_last_of(":\t\n", missing) + 1;
      return "it lacks" + std::string(listing.output[subject] == ' ' ? "" : " ") +
             listing.output.substr(subject, missing - subject);
    }
    if (listing.status != 0) return listing.last_line();
  }
  return std::nullopt;
}

}  // namespace

int record_with_weft(Worker& worker) {
  CaptureConfig& config = worker.config;
  const std::vector<std::string>& command = worker.job.command;
  if (const auto why = config.adapters && !command.empty() ? why_no_adapters() : std::nullopt) {
    warn(
        fmt::format("the board's libc cannot load the adapters ({}), so no use of {} is recorded; "
                    "--no-adapters silences this",
                    *why, adapted_libraries()));
    config.adapters = false;
  }

  std::optional<RunningProgram> program;
  if (worker.job.attached != 0) program.emplace(worker.job.attached);
  prepare_to_record(warn);
  RemoteFiles files(worker);
  CapturePlan plan = plan_for(command, program);
  plan.destination = &files;
  auto capture = std::make_unique<Capture>(config, std::move(plan), Ledger::create());
  const auto deliver = [&](Capture& finished) {
    const CaptureReport& report = finished.report();
    Outcome outcome{describe_contents(report), why_void(report), describe_problems(report, config)};
    if (const auto line = describe_absence(report, config)) outcome.problems.push_back(*line);
    worker.send(FrameType::kOutcome, outcome.encode());
    return std::vector<std::string>();
  };
  if (program) return record_running(*capture, *program, worker.signals, deliver);
  return command.empty() ? record_system(*capture, worker.signals, deliver)
                         : record_command(std::move(capture), command, worker.signals, deliver);
}

}  // namespace weft::remote
