#include "analysis/summary/interludes.h"

#include <map>

#include "analysis/labels.h"
#include "analysis/text_table.h"
#include "base/text.h"
#include "trace/query/interludes.h"

namespace weft {

std::string take_interludes(const Trace& trace, std::vector<SliceSummary>& slices) {
  struct Sum {
    Duration self = 0;
    uint64_t count = 0;
    Duration worst = 0;
    std::string_view worst_name;
  };
  std::map<std::pair<Interlude, std::string_view>, Sum> sums;
  const InterludeReader interlude_of(trace);
  std::erase_if(slices, [&](const SliceSummary& slice) {
    const Interlude kind =
        interlude_of(trace.strings.find(slice.category), trace.strings.find(slice.name));
    if (kind == Interlude::kNone) return false;
    Sum& sum = sums[{kind, kind == Interlude::kImport ? "" : slice.name}];
    sum.self = saturating_add(sum.self, slice.self);
    sum.count += slice.duration.count;
    if (slice.duration.worst >= sum.worst) sum.worst_name = slice.name;
    sum.worst = std::max(sum.worst, slice.duration.worst);
    return true;
  });
  if (sums.empty()) return "";

  using enum TextTable::Align;
  TextTable table({kRight, kRight, kRight, kLeft}, "  ");
  table.add_row({"self", "count", "worst", "name"});
  for (const auto& [key, sum] : sums) {
    const char* const before = key.first == Interlude::kLockWait ? "waits for the "
                               : key.first == Interlude::kImport ? "imports; the worst is "
                                                                 : "";
    table.add_row({format_duration(sum.self), format_count(sum.count), format_duration(sum.worst),
                   before + label(sum.worst_name)});
  }
  return "Time taken by the runtime\n" + table.take_text();
}

}  // namespace weft
