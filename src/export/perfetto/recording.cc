#include <fmt/core.h>

#include <deque>
#include <string>

#include "export/perfetto/row_notes.h"
#include "export/perfetto/sources.h"
#include "trace/process_labels.h"

namespace weft::perfetto {
namespace {

// One slice carries the facts that have no time. A trace of host events alone gets none just for
// its clock, so that Perfetto's slice table is then the same as ours.
void draw_recording(Scene& scene) {
  const Trace& trace = scene.trace;
  if (trace.metadata.empty() && trace.stats.empty() && trace.warnings.empty() &&
      trace.task_runs.empty() && !trace.slices.empty()) {
    return;
  }
  std::deque<std::string> texts;  // that the notes point to
  std::vector<Note> notes;
  if (trace.origin != trace.start) notes.push_back({"origin_ns", trace.origin - trace.start});

  const std::vector<std::string> labels =
      label_processes(trace.processes, [&](StringId name) { return trace.strings[name]; });
  for (const Metadata fact : trace.metadata.rows()) {
    std::string& group = texts.emplace_back("metadata");
    if (fact.upid) group += " of " + labels[fact.upid.index()];
    notes.push_back({trace.strings[fact.name], trace.strings[fact.value], group});
  }
  for (const Clock clock : trace.clocks.rows()) {
    const std::string& group =
        texts.emplace_back(fmt::format("clock {}", trace.strings[clock.name]));
    if (clock.drift_ppm) notes.push_back({"drift_ppm", *clock.drift_ppm, group});
    notes.push_back({"error_ns", "unknown", group});
    if (clock.error_ns) notes.back().value = *clock.error_ns;
  }
  for (const Stat stat : trace.stats.rows()) {
    notes.push_back({trace.strings[stat.name], stat.value, "stats"});
  }
  for (size_t i = 0; i < trace.warnings.size(); ++i) {
    notes.push_back({texts.emplace_back(std::to_string(i + 1)), trace.warnings[i], "warnings"});
  }

  scene.timeline.draw_apart(scene.layout.top_row("Recording"), {.ts = trace.start,
                                                                .dur = trace.end - trace.start,
                                                                .category = "weft.recording",
                                                                .name = "recording",
                                                                .notes = notes});
}

void draw_loss(Scene& scene, const Loss& loss) {
  const std::string_view source = scene.trace.strings[loss.source];
  const std::string label = fmt::format(
      "lost {} ({})", loss.events ? format_count(*loss.events, "event") : "events", source);
  const std::string_view reason =
      loss.reason == LossReason::kUnknown ? "unknown" : name_of(loss.reason);
  const std::vector<Note> notes = notes_of(scene.trace, loss);

  // The name of a group shows even while the group is collapsed.
  scene.timeline.draw_apart(
      scene.layout.row_in_group("Lost events", reason),
      {.ts = loss.ts, .dur = loss.dur, .category = "weft.loss", .name = label, .notes = notes});
  if (!loss.utid) return;
  // Whoever looks at the thread alone must not take the gap for idle time.
  scene.timeline.draw_nested(
      scene.layout.row_of(loss.utid),
      {.ts = loss.ts, .category = "weft.loss_alert", .name = label, .notes = notes});
}

}  // namespace

void add_recording(Scene& scene) {
  scene.add_source(
      1, [&](size_t) { return Position{scene.trace.start}; },
      [&](size_t) { draw_recording(scene); });
  scene.add_source(scene.trace.losses, [&](auto, const Loss& loss) { draw_loss(scene, loss); });
}

}  // namespace weft::perfetto
