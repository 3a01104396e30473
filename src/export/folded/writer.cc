#include "export/folded/writer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <string>

#include "base/error.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "export/bytes.h"
#include "trace/query/callsites.h"

namespace weft::folded {
namespace {

/// The format cannot quote. Besides ";" and line ends, a last word that is a number does harm:
/// flamegraph.pl takes it for a count.
std::string harmless(std::string_view name) {
  std::string text = printable(name);
  std::ranges::replace(text, ';', ':');
  const size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && text[before_number] == ' ') text[before_number] = '_';
  return text;
}

/// Without spaces, as perf's folded stacks have it.
std::string name_of_thread(const Trace& trace, ThreadId id) {
  const Thread thread = id ? trace.threads[id] : Thread();
  const StringId name =
      thread.name || !thread.upid ? thread.name : trace.processes[thread.upid].name;
  std::string text = harmless(trace.strings[name]);
  std::ranges::replace(text, ' ', '_');
  return text.empty() ? "[unknown]" : text;
}

std::string fold(const Trace& trace, const StackSample& sample) {
  std::string line = name_of_thread(trace, sample.utid);
  if (sample.incomplete || !sample.callsite_id) line += ";[unknown]";
  const std::vector<CallsiteId> stack = stack_of(trace, sample.callsite_id);
  for (const CallsiteId id : std::views::reverse(stack))
    line.append(";").append(harmless(label_of(trace, trace.callsites[id])));
  return line;
}

/// Gives each sample its part of a line's count.
class Scale {
 public:
  explicit Scale(const Trace& trace) : trace_(trace) {
    for (const MaybeInt period : trace.stack_samples.column<&StackSample::period_ns>()) {
      if (period.value_or(0) > 0) shortest_period_ = std::min(shortest_period_, *period);
    }
  }

  double weight_of(const StackSample& sample) const {
    if (sample.kind == SampleKind::kBlocked) {
      // A wait may cross the edge of a window.
      const Duration within =
          std::min(sample.ts + sample.dur, trace_.end) - std::max(sample.ts, trace_.start);
      return static_cast<double>(std::max<Duration>(within, 0)) / kMicrosecond;
    }
    // Where rates differ, a sample of a lower one stands for more.
    return static_cast<double>(std::max(sample.period_ns.value_or(0), shortest_period_)) /
           static_cast<double>(shortest_period_);
  }

 private:
  const Trace& trace_;
  Duration shortest_period_ = INT64_MAX;
};

std::map<std::string, double> sum_by_line(const Trace& trace, SampleKind kind) {
  const Scale scale(trace);
  std::map<std::string, double> lines;
  // Spares folding a stack again for each of its samples.
  HashMap<std::array<uint32_t, 3>, double*> sums;
  for (const StackSample sample : trace.stack_samples.rows()) {
    if (sample.kind != kind) continue;
    double*& sum = sums[{sample.utid.index(), sample.callsite_id.index(), sample.incomplete}];
    if (sum == nullptr) sum = &lines[fold(trace, sample)];
    *sum += scale.weight_of(sample);
  }
  return lines;
}

}  // namespace

void write_stacks(const Trace& trace, SampleKind kind, const File& file) {
  const std::map<std::string, double> lines = sum_by_line(trace, kind);
  if (trace.stack_samples.empty()) {
    warn("no call stacks were read, so the file is empty; weft record -- CMD samples them");
  } else if (lines.empty()) {
    warn(fmt::format("no stack is of kind {}, so the file is empty; try --samples {}",
                     name_of(kind),
                     name_of(kind == SampleKind::kCpu ? SampleKind::kBlocked : SampleKind::kCpu)));
  }
  Bytes out;
  for (const auto& [stack, sum] : lines) {
    if (sum >= 0.5) out.print("{} {:.0f}\n", stack, std::round(sum));
    if (out.size() < kMiB) continue;
    file.write(out.view());
    out.clear();
  }
  file.write(out.view());
}

}  // namespace weft::folded
