#include "import/xrt/repeats.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace weft::xrt {
namespace {

size_t drop_copies(std::vector<Span>& spans) {
  const auto identity = [](const Span& span) { return std::tuple(span.ts, span.id, span.kind); };
  // The best copy comes first: whole, and on a row that its file declared.
  std::ranges::stable_sort(spans, {}, [&](const Span& span) {
    return std::tuple(identity(span), span.incomplete, !span.row.name);
  });
  const auto copies = std::ranges::unique(spans, {}, identity);
  const size_t count = copies.size();
  spans.erase(copies.begin(), copies.end());
  return count;
}

size_t drop_lower_transfers(std::vector<Span>& spans) {
  std::map<std::pair<SpanKind, Layer>, Timestamp> busy_until;
  const auto is_repeat = [&](const Span& span) {
    for (auto above = busy_until.lower_bound({span.kind, Layer::kOpenCl});
         above->first.second < span.layer; ++above) {
      if (span.ts <= above->second) return true;
    }
    return false;
  };
  std::vector<Span> kept;
  kept.reserve(spans.size());
  for (const Span& span : spans) {
    if (span.is_transfer()) {
      Timestamp& until = busy_until.try_emplace({span.kind, span.layer}, span.ts).first->second;
      if (!span.incomplete) until = std::max(until, span.end);
      if (is_repeat(span)) continue;
    }
    kept.push_back(span);
  }
  spans.swap(kept);
  return kept.size() - spans.size();
}

}  // namespace

void drop_repeats(std::vector<Span>& spans, RunBuilder& run) {
  run.builder.count("xrt_span_in_two_files", static_cast<int64_t>(drop_copies(spans)));
  run.builder.count("xrt_transfer_in_two_layers",
                    static_cast<int64_t>(drop_lower_transfers(spans)));
}

}  // namespace weft::xrt
