#include "import/tiovx/targets.h"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace weft::tiovx {
namespace {

/// A run's own target span is among so many that began last.
constexpr size_t kLatestSpans = 32;

struct Owned {
  uint64_t id = 0;
  const Span* span = nullptr;
};

/// A node's run within a target's span.
struct Enclosure {
  Duration slack = 0;
  size_t records_apart = 0;
  size_t run = 0;
  size_t around = 0;
};

std::vector<Owned> in_order_of_time(const SpansById& all) {
  std::vector<Owned> flat;
  for (const auto& [id, spans] : all) {
    for (const Span& span : spans) flat.push_back({id, &span});
  }
  std::ranges::stable_sort(flat, {}, [](const Owned& owned) { return owned.span->ts; });
  return flat;
}

/// The tightest first.
std::vector<Enclosure> find_enclosures(std::span<const Owned> runs, std::span<const Owned> work) {
  std::vector<Enclosure> enclosures;
  size_t begun = 0;
  for (size_t run = 0; run < runs.size(); ++run) {
    const Span& inner = *runs[run].span;
    while (begun < work.size() && work[begun].span->ts <= inner.ts) ++begun;
    for (size_t around = begun - std::min(begun, kLatestSpans); around < begun; ++around) {
      const Span& outer = *work[around].span;
      if (!outer.holds(inner)) continue;
      const Duration overhang = inner.incomplete || outer.incomplete ? 0 : outer.end - inner.end;
      const auto [first, last] = std::minmax(outer.record, inner.record);
      enclosures.push_back({inner.ts - outer.ts + overhang, last - first, run, around});
    }
  }
  std::ranges::stable_sort(enclosures, {}, [](const Enclosure& enclosure) {
    return std::tuple(enclosure.slack, enclosure.records_apart);
  });
  return enclosures;
}

}  // namespace

std::map<uint64_t, uint64_t> find_targets(const Spans& spans) {
  const std::vector<Owned> runs = in_order_of_time(spans.nodes);
  const std::vector<Owned> work = in_order_of_time(spans.targets);

  // A target's span holds one run, which tells apart nodes that start and end together.
  std::vector<bool> has_voted(runs.size());
  std::vector<bool> is_taken(work.size());
  std::map<uint64_t, std::map<uint64_t, size_t>> votes;  // by node, and then by target
  for (const Enclosure& enclosure : find_enclosures(runs, work)) {
    if (has_voted[enclosure.run] || is_taken[enclosure.around]) continue;
    has_voted[enclosure.run] = is_taken[enclosure.around] = true;
    ++votes[runs[enclosure.run].id][work[enclosure.around].id];
  }

  std::map<uint64_t, uint64_t> targets;
  for (const auto& [node, tally] : votes) {
    targets[node] =
        std::ranges::max_element(tally, {}, [](const auto& entry) { return entry.second; })->first;
  }
  return targets;
}

std::map<uint64_t, TargetWork> find_work(const Spans& spans,
                                         const std::map<uint64_t, uint64_t>& targets) {
  std::map<uint64_t, TargetWork> all;
  for (const auto& [node, target] : targets)
    std::ranges::copy(spans.nodes.at(node), std::back_inserter(all[target].runs));
  for (auto& [target, work] : all) {
    std::ranges::stable_sort(work.runs, {}, &Span::ts);
    for (const Span& span : spans.targets.at(target)) {
      const auto next = std::ranges::lower_bound(work.runs, span.ts, {}, &Span::ts);
      if (span.is_whole() && (next == work.runs.end() || !span.holds(*next)))
        work.refusals.push_back(span.ts);
    }
  }
  return all;
}

}  // namespace weft::tiovx
