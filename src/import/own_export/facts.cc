#include "import/own_export/facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "import/overlaps.h"
#include "trace/process_labels.h"

namespace weft::own_export {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

class RecordingFacts {
 public:
  explicit RecordingFacts(TraceBuilder& builder) : builder_(builder) {
    const std::vector<std::string> labels =
        label_processes(builder.table<Process>(), [&](StringId name) { return builder[name]; });
    for (const ProcessId id : builder.table<Process>().ids()) processes_[labels[id.index()]] = id;
  }

  void add(std::string_view key, const ArgValue& value) {
    const auto* text = std::get_if<StringId>(&value);
    const auto* integer = std::get_if<int64_t>(&value);
    if (take_prefix(key, "clock ")) {
      add_to_clock(key, value);
    } else if (text != nullptr && take_prefix(key, "metadata.")) {
      builder_.add(Metadata{builder_.text(key), *text});
    } else if (text != nullptr && take_prefix(key, "metadata of ")) {
      add_process_metadata(key, *text);
    } else if (text != nullptr && key.starts_with("warnings.")) {
      builder_.warn(std::string(builder_[*text]));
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
        builder_.add(Metadata{builder_.text(path.substr(dot + 1)), value, process->second});
        return;
      }
    }
    builder_.add(Metadata{builder_.text(path), value});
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
    builder_.add(std::exchange(clock_, {}));
  }

  TraceBuilder& builder_;
  std::map<std::string, ProcessId, std::less<>> processes_;
  Clock clock_;
};

}  // namespace

void add_recording(const Drawn& event, const Notes& notes, TraceBuilder& builder) {
  const Duration origin = notes.find<MaybeInt>(event, "origin_ns").value_or(0);
  const bool is_sound = limits::is_valid_time(origin) && limits::is_valid_time(event.ts + origin);
  builder.set_bounds(event.ts + (is_sound ? origin : 0), event.ts,
                     event.ts + event.dur.value_or(0));
  if (!event.args) return;
  RecordingFacts facts(builder);
  for (const Arg arg : builder.args_of(event.args)) facts.add(builder[arg.key], arg.value);
}

}  // namespace weft::own_export
