#include "import/own_export/facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "import/common/limits.h"
#include "import/overlaps.h"

namespace weft::own_export {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

class RecordingFacts {
 public:
  explicit RecordingFacts(TraceBuilder& builder) : builder_(builder), trace_(builder.trace()) {
    for (const ProcessId id : trace_.processes.ids()) {
      const Process process = trace_.processes[id];
      processes_[fmt::format("{} {}", trace_.strings[process.name], process.pid.value_or(0))] = id;
    }
  }

  void add(std::string_view key, const ArgValue& value) {
    const auto* text = std::get_if<StringId>(&value);
    const auto* integer = std::get_if<int64_t>(&value);
    if (take_prefix(key, "clock ")) {
      add_to_clock(key, value);
    } else if (text != nullptr && take_prefix(key, "metadata.")) {
      trace_.metadata.add({builder_.text(key), *text});
    } else if (text != nullptr && take_prefix(key, "metadata of ")) {
      add_process_metadata(key, *text);
    } else if (text != nullptr && key.starts_with("warnings.")) {
      trace_.warnings.emplace_back(trace_.strings[*text]);
    } else if (integer != nullptr && take_prefix(key, "stats.") && key != kOverlapsStat) {
      // Within bounds that no sum can overflow.
      builder_.count_stored(key, std::clamp<int64_t>(*integer, 0, int64_t{1} << 40));
    }
  }

 private:
  /// "NAME PID.KEY", where the name and the key may have dots too.
  void add_process_metadata(std::string_view path, StringId value) {
    for (size_t dot = path.find('.'); dot != std::string_view::npos;
         dot = path.find('.', dot + 1)) {
      if (const auto process = processes_.find(path.substr(0, dot)); process != processes_.end()) {
        trace_.metadata.add({builder_.text(path.substr(dot + 1)), value, process->second});
        return;
      }
    }
    trace_.metadata.add({builder_.text(path), value});
  }

  /// "NAME.drift_ppm" if it is known, and then "NAME.error_ns".
  void add_to_clock(std::string_view path, const ArgValue& value) {
    if (const auto* drift = std::get_if<double>(&value)) {
      clock_.drift_ppm = *drift;
      return;
    }
    clock_.name = builder_.text(path.substr(0, path.rfind('.')));
    const auto* error = std::get_if<int64_t>(&value);
    if (error != nullptr && *error >= 0 && *error < limits::kTime) clock_.error_ns = *error;
    trace_.clocks.add(std::exchange(clock_, {}));
  }

  TraceBuilder& builder_;
  Trace& trace_;
  std::map<std::string, ProcessId, std::less<>> processes_;
  Clock clock_;
};

}  // namespace

bool add_recording(const Drawn& event, TraceBuilder& builder) {
  Trace& trace = builder.trace();
  const MaybeInt origin = event.number("origin_ns");
  trace.origin = trace.start = event.ts;
  trace.end = event.ts + event.dur;
  if (origin && limits::is_valid_time(*origin) && limits::is_valid_time(event.ts + *origin)) {
    trace.origin += *origin;
  }
  if (!event.args) return true;
  RecordingFacts facts(builder);
  for (const Arg arg : trace.args_of(event.args)) facts.add(trace.strings[arg.key], arg.value);
  return true;
}

bool add_loss(const Drawn& event, const Renumbering<Thread>& threads, Trace& trace) {
  if (!event.text_id("source")) return false;
  const ThreadId thread = threads[event.number("utid")];
  trace.losses.add({.source = event.text_id("source"),
                    .ts = event.ts,
                    .dur = event.dur,
                    .events = event.number("events"),
                    .reason = named(event.text("reason"), LossReason::kNotReported),
                    .utid = thread,
                    .upid = thread ? trace.threads[thread].upid : ProcessId(),
                    .kernel_only = static_cast<bool>(event.number("kernel_only"))});
  return true;
}

bool add_log(const Drawn& event, Trace& trace) {
  if (!event.text_id("level")) return false;
  trace.logs.add({event.ts, event.track, event.text_id("source"),
                  named(event.text("level"), LogLevel::kFatal), event.name});
  return true;
}

}  // namespace weft::own_export
