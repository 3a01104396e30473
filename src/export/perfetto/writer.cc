#include "export/perfetto/writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "export/output.h"
#include "export/perfetto/kernel.h"
#include "export/perfetto/sources.h"
#include "export/perfetto/stacks.h"

namespace weft::perfetto {
namespace {

void avoid_negative_times(const Scene& scene, PacketWriter& packets) {
  Timestamp earliest = first_kernel_time(scene.trace).value_or({});
  if (!scene.events.empty()) earliest = std::min(earliest, scene.events.next().key.ts);
  if (earliest >= Timestamp()) return;
  warn(
      fmt::format("Perfetto has no negative times, so its 0 is this trace's {} ns", earliest.ns()));
  packets.count_from(earliest);
}

/// Each packet depends on those before it, so one core encodes while the others compress.
void write_packets(Jobs& jobs, PacketWriter& packets, const File& file) {
  Output output(file, "writing for Perfetto", jobs.steps_left());
  output.write(PacketWriter::first_packet());
  output.write_pieces<Bytes>(
      [&](Bytes& batch) {
        size_t steps = 0;
        for (; !packets.has_batch() && jobs.steps_left() != 0; ++steps) jobs.step();
        output.count_steps(steps);
        if (!packets.has_batch()) return false;
        packets.take_batch(batch);
        return true;
      },
      PacketWriter::compress);
}

}  // namespace

void write_trace(const Trace& trace, const Diagnosis& diagnosis, const File& file) {
  const ArgSets args(trace);
  PacketWriter packets;
  Timeline timeline(trace, args, packets);
  FtraceWriter ftrace(trace, args, packets);
  Layout layout(trace, timeline);
  Scene scene{trace, diagnosis, timeline, layout};
  // Of two events with the same times, the one from earlier in this list is the outer.
  for (const auto add : {add_recording, add_frames, add_critical_paths, add_tasks, add_slices,
                         add_blocked_stacks, add_plain_tables})
    add(scene);

  avoid_negative_times(scene, packets);
  packets.write_clocks(trace.time_base, trace.start);
  describe_kernel(trace, layout, packets);
  Jobs jobs;
  add_kernel_tables(jobs, trace, layout, ftrace);
  SampleWriter samples(trace, layout, packets);
  jobs.add_for_rows(trace.stack_samples, [&](const StackSample& row) { samples.write(row); });
  jobs.add(scene.events.size(), [&](size_t) {
    scene.drawers[scene.events.next().series](scene.events.next().index);
    scene.events.advance();
  });
  jobs.add([&] {
    timeline.finish();
    packets.end_batch();
  });
  write_packets(jobs, packets, file);
}

}  // namespace weft::perfetto
