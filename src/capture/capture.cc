#include "capture/capture.h"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "capture/adapters.h"

namespace weft {
namespace {

using namespace format;

/// The most that a killed recorder or a power cut takes from a streamed file.
constexpr Duration kFlushPeriod = kSecond;

constexpr Duration kLongestPollPeriod = 10 * kMillisecond;

/// Often enough that the fastest writer, at about 1 GB/s, fills a third of the buffer in between.
Duration poll_period(uint64_t buffer_bytes) {
  return std::clamp(static_cast<Duration>(buffer_bytes / 3), kMillisecond / 2, kLongestPollPeriod);
}

}  // namespace

Capture::Capture(const CaptureConfig& config, const File& output)
    : config_(config),
      clock_(config.clock),
      settings_(make_settings(config, clock_.id())),
      folder_(settings_),
      writer_(output),
      notes_(writer_, kCaptureSource),
      next_flush_(start_ + kFlushPeriod) {
  note_start();
  notes_.flush();
  system_ = start_system_sources(
      {.wanted = config_.system,
       .launches_command = true,
       .instance = fmt::format("weft-{}", getpid()),
       .open_stream = [this] { return std::make_unique<SourceStream>(writer_, ++sources_); },
       .tell = [](const std::string& line) { warn(line); },
       .count_overrun = [](uint32_t, uint64_t, Timestamp, Timestamp) {}});
}

Capture::~Capture() {
  for (const ProgramSource& program : programs_) program.stop();
}

std::map<std::string, std::string> Capture::variables() const {
  auto variables = config_.adapters ? adapter_variables() : std::map<std::string, std::string>();
  variables[kCaptureVariable] = folder_.path();
  return variables;
}

void Capture::note_start() {
  const std::string boot_id(trim(read_small_file("/proc/sys/kernel/random/boot_id").value_or("")));
  Draft note(RecordType::kCapture);
  note.payload().word(static_cast<Word>(start_)).text(boot_id.c_str());
  notes_.add_note(note);
  // Two, so that any file has the counter's rate.
  notes_.add_sync(clock_.first_sync());
  notes_.add_sync(clock_.sync());
}

void Capture::note_time(RecordType type, Timestamp time) {
  Draft note(type);
  note.payload().word(static_cast<Word>(time));
  notes_.add_note(note);
  notes_.flush();
}

void Capture::admit_arrivals() {
  const CaptureFolder::Arrivals arrivals = folder_.take_arrivals();
  for (const std::string& path : arrivals.buffers) {
    try {
      programs_.emplace_back(path, ++sources_, CaptureContext{settings_, clock_, writer_, report_});
      ++report_.processes;
      for (const auto& source : system_) source->watch_process(programs_.back().pid());
    } catch (const Error&) {
      ++report_.unreadable_buffers;
      notes_.add_loss(LossKind::kNoBuffer, 0, clock_.id(), clock_.ticks(), clock_.ticks());
      folder_.remove_buffer(path);
    }
  }
  for (const CaptureFolder::Failure& failure : arrivals.failures) note_failure(failure);
}

void Capture::note_failure(const CaptureFolder::Failure& failure) {
  const std::string name = std::to_string(failure.pid);
  const uint64_t ticks = clock_.ticks();
  SourceStream stream(writer_, ++sources_);
  Draft process(RecordType::kProcess);
  process.payload().word(failure.pid).word(0).text(name.c_str()).text("");
  stream.add_note(process);
  stream.add_loss(LossKind::kNoBuffer, 0, clock_.id(), ticks, ticks);
  stream.flush();
  report_.loss(LossKind::kNoBuffer).add("in process " + name, 0, ticks, ticks);
  report_.no_buffer_error = failure.error;
}

Duration Capture::poll() {
  const Timestamp time = now();
  if (time >= next_sync_) {
    notes_.add_sync(clock_.sync());
    notes_.flush();
    next_sync_ = time + std::min(time - start_, kSecond);
  }
  const bool flush = time >= next_flush_;
  if (flush) next_flush_ = time + kFlushPeriod;

  admit_arrivals();
  double fullest = 0;
  for (auto program = programs_.begin(); program != programs_.end();) {
    if (!program->is_alive()) {
      program->finish();
      folder_.remove_buffer(program->path());
      program = programs_.erase(program);
      continue;
    }
    fullest = std::max(fullest, program->poll());
    if (flush) program->flush();
    ++program;
  }
  for (const auto& source : system_) {
    source->poll(time);
    if (flush) source->flush();
  }
  if (config_.mode != BufferMode::kStream) return kLongestPollPeriod;
  if (flush) note_time(RecordType::kComplete, time);
  return fullest > 0.25 ? 0
                        : poll_period(report_.shrunk_buffer_bytes.value_or(config_.buffer_bytes));
}

void Capture::finish() {
  folder_.close();
  admit_arrivals();
  for (ProgramSource& program : programs_) {
    program.is_alive();
    program.stop();
  }
  for (const auto& source : system_) source->flush();
  const Timestamp end = now();
  system_.clear();
  for (ProgramSource& program : programs_) program.finish();
  programs_.clear();

  // The start once more, in case the first block is damaged.
  note_start();
  note_time(RecordType::kCaptureEnd, end);
  report_.events = writer_.events_written();
  report_.bytes = writer_.bytes_written();
  report_.duration = end - start_;
}

}  // namespace weft
