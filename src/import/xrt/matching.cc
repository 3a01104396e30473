#include "import/xrt/matching.h"

#include <algorithm>

namespace weft::xrt {
namespace {

bool is_order_certain(std::span<const Match> batch, std::span<const Effect> effects) {
  bool have_one_name = true;
  bool are_serial = true;
  for (size_t i = 1; i < batch.size(); ++i) {
    const Effect& before = effects[batch[i - 1].effect];
    const Effect& effect = effects[batch[i].effect];
    have_one_name &= effect.name == before.name;
    are_serial &= effect.ts >= before.end;
  }
  return have_one_name || are_serial;
}

}  // namespace

std::vector<Match> match_in_order(std::span<const Cause> causes, std::span<const Effect> effects,
                                  const MatchRules& rules) {
  std::vector<Match> matches;
  // Those from `settled` on are a batch: since then, some cause has always been pending.
  size_t settled = 0;
  const auto settle = [&](bool is_whole) {
    const bool holds = rules.causes_are_alike ||
                       (is_whole && is_order_certain(std::span(matches).subspan(settled), effects));
    if (!holds) matches.resize(settled);
    settled = matches.size();
  };

  size_t first_pending = 0;
  size_t next = 0;
  for (size_t i = 0; i < effects.size(); ++i) {
    const Effect& effect = effects[i];
    const Timestamp latest = effect.ts + std::min(rules.slack, (effect.end - effect.ts) / 2);
    while (next < causes.size() && causes[next].ts <= effect.ts) ++next;
    for (; first_pending < next && causes[first_pending].until < latest; ++first_pending) {
      settle(false);
    }
    if (first_pending == next) {
      if (next == causes.size() || causes[next].ts > latest) continue;
      ++next;
    }
    matches.push_back({first_pending++, i});
    if (first_pending == next) settle(true);
  }
  settle(false);
  return matches;
}

std::vector<Round> find_rounds(const TraceBuilder& builder, std::span<const SliceId> launches,
                               std::vector<SliceId> waits) {
  const auto end_of = [&](SliceId id) { return builder[id].ts + builder[id].dur; };
  std::erase_if(waits, [&](SliceId id) { return builder[id].incomplete; });
  std::ranges::stable_sort(waits, {}, end_of);

  std::vector<Round> rounds;
  size_t launched = 0;
  size_t returned = 0;
  for (const SliceId wait : waits) {
    while (launched < launches.size() && builder[launches[launched]].ts <= builder[wait].ts) {
      ++launched;
    }
    if (launched == 0 || ++returned < launched) continue;
    rounds.push_back({launches.first(launched), wait, end_of(wait)});
    launches = launches.subspan(launched);
    launched = returned = 0;
  }
  if (!launches.empty()) rounds.push_back({launches});
  return rounds;
}

}  // namespace weft::xrt
