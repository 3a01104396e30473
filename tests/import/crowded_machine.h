#pragma once

#include <array>
#include <bit>
#include <random>
#include <utility>

#include "format/system.h"
#include "import/made_recording.h"

namespace weft::test {

/// Records a loop of "read" and "infer" on two CPUs, which "left" and "right" keep busy. The loop's
/// thread sleeps through several of the kernel's chunks, waits for a CPU, and often gets another
/// than it had. A second thread ends the frames, if there are any, in chunks of its own.
class CrowdedMachine {
 public:
  static constexpr int kRounds = 60;

  CrowdedMachine(const std::string& path, bool has_frames, unsigned seed)
      : recording_(path), random_(seed) {
    using enum format::RecordType;
    recording_.note(kKernel.source, kSystem, 2, {MadeRecording::kNamespace}, {"6.1"});
    recording_.note(kLoop.source, kEventName, 1, {}, {"t", "read"});
    recording_.note(kLoop.source, kEventName, 2, {}, {"t", "infer"});
    if (has_frames) recording_.note(kLoop.source, kStreamName, 0, {1}, {"camera"});
    begin_kernel_chunk();
    for (uint64_t frame = 1; frame <= kRounds; ++frame) {
      for (uint64_t steps = 5 + random_() % 120; steps > 0; --steps) pass_time();
      describe(MadeRecording::kPid);
      add_to_kernel(kWake, 0, format::ThreadPair{MadeRecording::kPid, format::kInterruptContext});
      for (uint64_t steps = random_() % 8; steps > 0; --steps) pass_time();
      const uint64_t due = now_ + 1;
      for (uint64_t steps = 1 + random_() % 4; steps > 0; --steps) pass_time();
      const size_t cpu = random_() % 2;
      switch_to(cpu, MadeRecording::kPid, format::kPreempted);
      if (has_frames) {
        recording_.add(kLoop, ++now_, kFrameBeginAt, 0, {frame, 1, frame, 0, due});
        recording_.add(kLoop, ++now_, kFrameScope, 0, {frame});
      }
      for (const uint16_t name : {1, 2}) {
        recording_.add(kLoop, now_ += 100, kBegin, name);
        recording_.add(kLoop, now_ += 200'000 * name + random_() % 100'000, kEnd);
      }
      if (has_frames) {
        recording_.add(kLoop, ++now_, kEnd);
        recording_.seal(kLoop, ++now_, format::kBackdated);
        recording_.add(kSink, ++now_, kFrameEnd, 0, {frame});
        recording_.seal(kSink, ++now_);
      } else {
        recording_.seal(kLoop, ++now_);
      }
      switch_to(cpu, kOutsiders[cpu], 'S');
    }
    recording_.seal(kKernel, ++now_);
    recording_.finish(now_);
  }

 private:
  static constexpr MadeRecording::Writer kLoop{MadeRecording::kProgram, 0};
  static constexpr MadeRecording::Writer kSink{MadeRecording::kProgram, 1};
  static constexpr MadeRecording::Writer kKernel{2, 0};
  static constexpr std::array<uint32_t, 2> kOutsiders{201, 202};

  void add_to_kernel(format::RecordType type, size_t cpu, auto payload) {
    recording_.add(kKernel, now_ += 10, type, static_cast<uint16_t>(cpu),
                   {std::bit_cast<format::Word>(payload)});
  }

  void describe(uint32_t tid) {
    const char* name = tid == kOutsiders[0] ? "left" : tid == kOutsiders[1] ? "right" : "app";
    if (tid == format::kIdleThread) return;
    recording_.add(kKernel, now_, format::RecordType::kThreadInfo, 0,
                   MadeRecording::payload({tid, tid, 0}, {name, name}));
  }

  void begin_kernel_chunk() {
    for (size_t cpu = 0; cpu < running_.size(); ++cpu) {
      describe(running_[cpu]);
      add_to_kernel(format::RecordType::kRunning, cpu, format::Switch{running_[cpu]});
    }
  }

  void switch_to(size_t cpu, uint32_t next, char state) {
    describe(next);
    const bool was_idle = std::exchange(running_[cpu], next) == format::kIdleThread;
    add_to_kernel(format::RecordType::kSwitch, cpu,
                  format::Switch{next, 120, was_idle ? 'R' : state});
  }

  /// An outsider goes to sleep, or comes back.
  void pass_time() {
    now_ += 500'000 + random_() % 2'000'000;
    const size_t cpu = random_() % 2;
    switch_to(cpu, running_[cpu] == kOutsiders[cpu] ? format::kIdleThread : kOutsiders[cpu], 'S');
    if (random_() % 10 != 0) return;
    recording_.seal(kKernel, ++now_);
    begin_kernel_chunk();
  }

  MadeRecording recording_;
  std::mt19937 random_;
  uint64_t now_ = 0;
  std::array<uint32_t, 2> running_ = kOutsiders;
};

}  // namespace weft::test
