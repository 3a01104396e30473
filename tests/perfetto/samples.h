// Made-up traces that more than one suite reads.
#pragma once

#include "perfetto/packets.h"

namespace weft::test::pf {

/// On CPU 0, "ui" (tid 8) runs, sleeps, and is woken from CPU 1 by "net" (tid 20), which is
/// preempted.
inline std::string compact_trace() {
  const auto compact = [](const std::string& columns) {
    return sub(4, sub(5, "ui") + sub(5, "swapper") + sub(5, "net") + columns);
  };
  return packet(sub(45, sub(1, sub(1, "Linux") + sub(3, "6.1.0")))) +
         bundle(1,
                compact(packed(1, {150, 250, 100}) + packed(2, {0, 0x100, 0}) +
                        packed(3, {20, 0, 20}) + packed(4, {98, 120, 98}) + packed(6, {2, 1, 2}) +
                        packed(7, {300}) + packed(8, {8}) + packed(9, {0}) + packed(10, {120}) +
                        packed(11, {0}) + packed(12, {1}))) +
         bundle(0,
                compact(packed(1, {100, 100, 150}) + packed(2, {0, 1, 0}) + packed(3, {8, 0, 8}) +
                        packed(4, {120, 120, 120}) + packed(6, {0, 1, 0}))) +
         bundle(0, switch_to(600, 8, 2, 0, "swapper")) +
         packet(at(120) + sub(2, sub(1, num(1, 7) + num(2, 1) + sub(3, "/bin/app") + sub(3, "-v")) +
                                     sub(2, num(1, 8) + num(3, 7))));
}

enum class Bpu : uint8_t { kNone, kFirmwareOnly, kBothTracks };

/// Inferences 10 ms apart, with one flow id for all, of which number 7 executes 5 ms longer.
inline std::string ucp_trace(Bpu bpu, int count = 20) {
  constexpr int64_t kUs = 1000;
  const std::string dnn = sub(22, "dnn") + flow(42);
  std::string bytes = process_track(1, 7, "hrt_model_exec") + thread_track(2, 7, 7, "main") +
                      thread_track(3, 7, 8, "worker") + track(4, sub(2, "BPU0")) +
                      track(5, sub(2, "bpu0_running"));
  for (int i = 0; i < count; ++i) {
    const int64_t start = (i + 1) * 10'000 * kUs;
    const int64_t finish = start + (i == 7 ? 7000 : 2000) * kUs;
    const std::string ids = sub(22, "bpu") + arg("uid", num(4, 3)) + arg("task_id", num(4, i % 4));
    bytes += slice(start, start + 50 * kUs, 2, "hbDNNInfer", dnn) +
             slice(start + 60 * kUs, start + 100 * kUs, 2, "hbUCPSubmitTask", dnn) +
             slice(start + 110 * kUs, finish + 400 * kUs, 2, "DNNTask::Wait", dnn) +
             slice(finish + 100 * kUs, finish + 300 * kUs, 3, "OpInfer",
                   dnn + arg("op_type", sub(6, "CPU"))) +
             instant(finish + 310 * kUs, 3, "TaskSetDone", dnn) +
             slice(finish + 500 * kUs, finish + 520 * kUs, 2, "hbUCPReleaseTask", dnn);
    if (bpu == Bpu::kNone) continue;
    bytes += slice(start + 150 * kUs, finish + 20 * kUs, 4, "resnet", ids + flow(42));
    if (bpu == Bpu::kBothTracks) bytes += slice(start + 200 * kUs, finish, 5, "resnet", ids);
  }
  return bytes;
}

}  // namespace weft::test::pf
