#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "analysis/labels.h"
#include "analysis/summary/interludes.h"
#include "analysis/summary/report.h"
#include "analysis/summary/summary.h"
#include "analysis/text_table.h"
#include "base/text.h"
#include "trace/query/callsites.h"
#include "trace/query/python.h"
#include "trace/query/subjects.h"
#include "trace/query/watched.h"

namespace weft {
namespace {

constexpr size_t kLongestList = 10;

template <typename Item>
std::span<const Item> top_of(const std::vector<Item>& items) {
  return std::span(items).first(std::min(items.size(), kLongestList));
}

/// Figures come first and the name last, so that a long name moves nothing.
TextTable start_table(std::vector<std::string> headings) {
  TextTable table(std::vector(headings.size(), TextTable::Align::kRight), "  ");
  table.align(headings.size() - 1, TextTable::Align::kLeft);
  table.add_row(std::move(headings));
  return table;
}

std::string describe_deadline(const StreamSummary& stream) {
  const std::string missed = stream.missed == 0 ? "none" : format_count(stream.missed);
  if (stream.deadline) {
    return fmt::format(", {} missed the {} deadline", missed, format_duration(*stream.deadline));
  }
  return stream.missed == 0 ? "" : fmt::format(", {} missed a deadline", missed);
}

std::string describe(const StreamSummary& stream, const Trace& trace) {
  const Spread& duration = stream.duration;
  std::string text = label(stream.name) + ": " + format_count(stream.frames, "frame");
  if (stream.rate_hz) {
    text += fmt::format(" at {:.{}f} fps", *stream.rate_hz, *stream.rate_hz < 1 ? 3 : 1);
  }
  if (duration.count > 0) text += ", typical " + format_duration(duration.typical);
  text += describe_deadline(stream);
  if (stream.dropped > 0) text += fmt::format(", {} dropped", format_count(stream.dropped));
  if (stream.incomplete > 0) {
    text += fmt::format(", {} incomplete{}", format_count(stream.incomplete),
                        trace.losses.empty() ? "" : " (the end may be among the lost events)");
  }
  if (stream.jitter) {
    text += fmt::format("\n  p99 {}, worst {} (frame {}, at {}), jitter {}",
                        format_duration(duration.p99), format_duration(duration.worst),
                        *stream.worst_frame, format_moment(*stream.worst_ts - trace.origin),
                        format_duration(*stream.jitter));
  }
  return text + '\n';
}

std::string streams_section(const Trace& trace) {
  std::string text;
  for (const StreamSummary& stream : summarise_streams(trace)) text += describe(stream, trace);
  const std::string_view advice = advise_on_python_frames(trace);
  return advice.empty() ? text : fmt::format("No frames: {}.\n", advice);
}

std::string list_slices(const std::vector<SliceSummary>& slices) {
  if (slices.empty()) return "";
  TextTable table = start_table({"self", "total", "count", "typical", "worst", "name"});
  for (const SliceSummary& slice : top_of(slices)) {
    std::string name = label(slice.name);
    if (!slice.category.empty()) name += fmt::format(" [{}]", slice.category);
    if (slice.incomplete > 0) {
      name += fmt::format(", {} incomplete", format_count(slice.incomplete));
    }
    table.add_row({format_duration(slice.self), format_duration(slice.total),
                   format_count(slice.duration.count), format_duration(slice.duration.typical),
                   format_duration(slice.duration.worst), name});
  }
  return "Costliest slices\n" + table.take_text() + note_the_rest(slices.size(), kLongestList);
}

std::string slices_section(const Trace& trace) {
  std::vector<SliceSummary> slices = summarise_slices(trace);
  const std::string interludes = take_interludes(trace, slices);
  return list_slices(slices) + (slices.empty() || interludes.empty() ? "" : "\n") + interludes;
}

std::string tasks_section(const Trace& trace) {
  const std::vector<TaskSummary> tasks = summarise_tasks(trace);
  if (tasks.empty()) return "";
  const auto typical_and_worst = [](const Spread& stage) {
    if (stage.count == 0) return std::string("-");
    return fmt::format("{} / {:>7}", format_duration(stage.typical), format_duration(stage.worst));
  };
  TextTable table = start_table({"executed", "count", "queue", "execution", "completion", "name"});
  for (const TaskSummary& task : top_of(tasks)) {
    std::string name = label(task.name);
    if (task.out_of_order > 0) {
      name += fmt::format(", {} out of order", format_count(task.out_of_order));
    }
    table.add_row({task.execution.count > 0 ? format_duration(task.execution.total) : "-",
                   format_count(task.count), typical_and_worst(task.queue),
                   typical_and_worst(task.execution), typical_and_worst(task.completion), name});
  }
  return "Costliest tasks (typical / worst)\n" + table.take_text() +
         note_the_rest(tasks.size(), kLongestList);
}

std::string engines_section(const Trace& trace) {
  const std::vector<DeviceSummary> devices = summarise_devices(trace);
  if (devices.empty()) return "";
  TextTable table = start_table({"used", "busy", "runs", "name"});
  const auto add = [&](const Usage& usage, const std::string& name) {
    table.add_row({usage.utilisation ? fmt::format("{:.1f}%", *usage.utilisation * 100) : "-",
                   format_duration(usage.busy), format_count(usage.runs), name});
  };
  for (const DeviceSummary& device : devices) {
    const std::string name = label(device.usage.name);
    if (device.engines.size() == 1) {
      add(device.usage, name + ": " + label(device.engines.front().name));
      continue;
    }
    add(device.usage, name + ", any engine");
    for (const Usage& engine : device.engines) add(engine, "  " + label(engine.name));
  }
  const Duration watched = watched_time(trace).total();
  if (watched == trace.end - trace.start) return "Engines\n" + table.take_text();
  return fmt::format("Engines (used is a share of the {} in which no events were lost)\n{}",
                     format_duration(watched), table.take_text());
}

std::string list_threads(const std::string& heading, const std::vector<ThreadSummary>& threads) {
  if (threads.empty()) return "";
  TextTable table = start_table({"running", "runnable", "tid", "name"});
  for (const ThreadSummary& thread : top_of(threads)) {
    std::string name = label(thread.name);
    if (!thread.process.empty() && thread.process != thread.name) {
      name += fmt::format(" [{}]", label(thread.process));
    }
    table.add_row({format_duration(thread.running), format_duration(thread.runnable),
                   thread.tid ? std::to_string(*thread.tid) : "-", name});
  }
  return heading + '\n' + table.take_text() + note_the_rest(threads.size(), kLongestList);
}

std::string threads_section(const Trace& trace) {
  const std::vector<ThreadSummary> threads = summarise_threads(trace);
  const auto others = std::ranges::find(threads, false, &ThreadSummary::is_subject);
  if (others == threads.begin()) return list_threads("Busiest threads", threads);
  const std::string_view program = trace.strings[trace.processes[find_main_subject(trace)].name];
  const std::string rest = list_threads("Busiest other threads", {others, threads.end()});
  return list_threads("Busiest threads of " + label(program), {threads.begin(), others}) +
         (rest.empty() ? "" : '\n' + rest);
}

std::string functions_section(const Trace& trace) {
  std::vector<FunctionSummary> functions = summarise_functions(trace);
  std::erase_if(functions, [](const FunctionSummary& one) { return one.samples == 0; });
  if (functions.empty()) return "";
  TextTable table = start_table({"self", "total", "samples", "name"});
  for (const FunctionSummary& function : top_of(functions)) {
    std::string name = function.name.empty() ? "code without names" : label(function.name);
    const std::string_view file = function.binary.substr(function.binary.rfind('/') + 1);
    if (!file.empty()) name += file.starts_with('[') ? ' ' + label(file) : " [" + label(file) + ']';
    const auto if_known = [](Duration time) { return time != 0 ? format_duration(time) : "-"; };
    table.add_row(
        {if_known(function.self), if_known(function.total), format_count(function.samples), name});
  }
  const std::string advice = advise_on_names(trace);
  return "Costliest functions (time on a CPU, by samples)\n" + table.take_text() +
         note_the_rest(functions.size(), kLongestList) +
         (advice.empty() ? "" : "  " + printable(advice) + '\n');
}

/// "1,204 events", allowing for gaps whose events nobody could count.
std::string describe_amount(const LossSummary& loss) {
  if (loss.uncounted_gaps == loss.gaps) return "an unknown number of events";
  return (loss.uncounted_gaps > 0 ? "at least " : "") + format_count(loss.events, "event");
}

std::string describe(const LossSummary& loss, const Trace& trace) {
  const std::string start = format_moment(loss.start - trace.origin);
  const std::string end = format_moment(loss.end - trace.origin);
  return fmt::format("{} lost {} {}", printable(loss.source), describe_amount(loss),
                     start == end ? "at " + start : fmt::format("between {} and {}", start, end));
}

/// Empty if none were lost.
std::string describe_lost_stacks(const Trace& trace) {
  for (const RepairSummary& repair : summarise_repairs(trace)) {
    if (repair.name == "samples_lost") return "up to " + format_count(repair.count, "call stack");
  }
  return "";
}

std::string describe_losses(const Trace& trace) {
  std::vector<LossSummary> losses = summarise_losses(trace);
  const std::string sides = printable(fmt::to_string(fmt::join(parts_not_read(trace), " and ")));
  const std::string absent =
      sides.empty() ? "" : fmt::format("Not among these files: {} parts of the recording\n", sides);
  const std::string stacks = describe_lost_stacks(trace);
  if (losses.empty()) {
    return fmt::format("{}Lost{}: {}\n", absent, sides.empty() ? "" : " within them",
                       stacks.empty() ? "none" : stacks);
  }

  // Each reason is given once, with its largest losses, so that none hides behind another.
  std::ranges::stable_sort(losses, std::greater(), &LossSummary::events);
  std::map<std::pair<LossReason, std::string_view>, std::vector<LossSummary>> by_reason;
  LossSummary all;
  for (const LossSummary& loss : losses) {
    by_reason[{loss.reason, remedy_for(loss.reason, loss.source)}].push_back(loss);
    all.gaps += loss.gaps;
    all.uncounted_gaps += loss.uncounted_gaps;
    all.events = saturating_add(all.events, loss.events);
  }
  std::string text =
      absent + fmt::format("Lost: {}, which the figures leave out\n", describe_amount(all));
  for (const auto& [reason, sources] : by_reason) {
    for (const LossSummary& loss : top_of(sources)) text += "  " + describe(loss, trace) + '\n';
    text += fmt::format("{}    {}\n", note_the_rest(sources.size(), kLongestList), reason.second);
  }
  return stacks.empty() ? text : fmt::format("{}  and {}\n", text, stacks);
}

std::string describe_clocks(const Trace& trace) {
  std::string text;
  for (const Clock clock : trace.clocks.rows()) {
    if (clock.error_ns == MaybeInt(0)) continue;
    text += fmt::format("Clock {}: ", label(trace.strings[clock.name]));
    text += clock.error_ns ? "within " + format_duration(*clock.error_ns) : "error unknown";
    if (clock.drift_ppm) text += fmt::format(", drift {:+.1f} ppm", *clock.drift_ppm);
    text += '\n';
  }
  return text;
}

std::string describe_repairs(const Trace& trace) {
  if (trace.stats.empty()) return "";
  using enum TextTable::Align;
  TextTable table({kLeft, kRight, kLeft}, "  ");
  for (const RepairSummary& repair : summarise_repairs(trace)) {
    table.add_row({std::string(verb_for(repair.severity)), format_count(repair.count),
                   std::string(repair.words)});
    if (!repair.remedy.empty()) table.add_row({"", "", fmt::format("  {}", repair.remedy)});
  }
  return "Repaired or guessed:\n" + table.take_text();
}

std::string describe_contents(const Trace& trace) {
  std::vector<std::string> contents;
  const auto add = [&](size_t count, std::string_view noun) {
    if (count > 0) contents.push_back(format_count(count, noun));
  };
  add(trace.frames.size(), "frame");
  add(trace.slices.size(), "slice");
  add(trace.tasks.size(), "task");
  if (trace.tasks.empty()) add(trace.task_runs.size(), "task run");
  add(trace.instants.size(), "instant");
  add(trace.counters.size(), "counter value");
  add(trace.logs.size(), "log message");
  add(trace.sched.size(), "scheduler slice");
  add(trace.stack_samples.size(), "call stack");
  add(trace.interrupts.size(), "interrupt");
  add(trace.kernel_events.size(), "other kernel event");

  const bool starts_late = trace.start > trace.origin;
  if (contents.empty() && starts_late) {
    return "The trace holds no events in this window; widen --from and --to.\n";
  }
  if (contents.empty()) {
    return "The trace holds no events.\n"
           "  Check --sources, --stacks, --enable, --disable and --to.\n";
  }
  std::string span = format_duration(trace.end - trace.start);
  if (starts_late) span += " from " + format_moment(trace.start - trace.origin);
  const auto others =
      static_cast<size_t>(std::ranges::count(trace.threads.column<&Thread::kernel_only>(), 1));
  std::string threads =
      format_count(trace.threads.size() - others, others > 0 ? "traced thread" : "thread");
  if (others > 0) threads += " and " + format_count(others, "other");
  if (others == trace.threads.size()) threads = format_count(others, "thread");
  if (!trace.threads.empty()) span += ", " + threads;
  return fmt::format("Trace: {}; {}\n", span, fmt::join(contents, ", "));
}

std::string trace_section(const Trace& trace) {
  const TraceNotes notes = notes_on(trace);
  return notes.contents + notes.clocks + describe_repairs(trace) + notes.losses;
}

}  // namespace

TraceNotes notes_on(const Trace& trace) {
  return {describe_contents(trace), describe_clocks(trace), describe_losses(trace)};
}

std::string summary_as_text(const Trace& trace) {
  std::string text;
  for (const auto section : {streams_section, slices_section, tasks_section, engines_section,
                             threads_section, functions_section, trace_section}) {
    const std::string lines = section(trace);
    if (!lines.empty()) text += (text.empty() ? "" : "\n") + lines;
  }
  return text;
}

}  // namespace weft
