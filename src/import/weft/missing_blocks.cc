#include "import/weft/missing_blocks.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "trace/parts.h"

namespace weft {

void account_for_missing_blocks(std::span<const Block> blocks, std::span<const BlockFacts> facts,
                                const CaptureExtent& capture, TraceBuilder& builder) {
  std::vector<Loss> gaps;
  std::vector<Loss> absent_parts;
  bool in_gap = false;
  uint64_t missing = 0;
  uint64_t next_number = 0;
  Timestamp complete_until = capture.start;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const uint64_t number = blocks[index].header.number;
    if (facts[index].begins_part && number != next_number) {
      const Timestamp start =
          std::max(complete_until, facts[index].file_start.value_or(complete_until));
      if (index != 0)
        absent_parts.push_back({.source = builder.text(kMissingPartSource),
                                .ts = complete_until,
                                .dur = start - complete_until,
                                .reason = LossReason::kCut});
      next_number = number;
    }
    const uint64_t lost_here = number - next_number + (facts[index].damaged ? 1 : 0);
    next_number = number + 1;
    missing += lost_here;
    if (lost_here != 0 && !in_gap) {
      gaps.push_back({.ts = complete_until,
                      .dur = std::max<Duration>(0, capture.end - complete_until),
                      .reason = LossReason::kDamaged});
      in_gap = true;
    }
    if (in_gap && facts[index].written_at) {
      gaps.back().dur = std::max<Duration>(0, *facts[index].written_at - gaps.back().ts);
      in_gap = false;
    }
    complete_until = facts[index].complete_until.value_or(complete_until);
  }

  const std::string& file = blocks.back().file->name();
  const auto seconds = [&](Timestamp ts) { return format_moment(ts - builder.origin()); };
  builder.count("block_missing", static_cast<int64_t>(missing));
  for (const Loss& gap : gaps) builder.add(gap);
  for (const Loss& absent : absent_parts) {
    builder.add(absent);
    builder.warn(fmt::format("a part of the recording is missing, from between {} and {}",
                             seconds(absent.ts), seconds(absent.ts + absent.dur)));
  }
  if (missing != 0) {
    builder.warn(fmt::format(
        "{} is damaged{}: {} lost, from between {} and {}; the rest was read", file,
        capture.first_damage ? fmt::format(" at byte {}", format_count(*capture.first_damage)) : "",
        format_count(missing, "block"), seconds(gaps.front().ts),
        seconds(gaps.back().ts + gaps.back().dur)));
  }
  if (!capture.has_end_note) {
    builder.add(Loss{.ts = complete_until,
                     .dur = std::max<Duration>(0, capture.end - complete_until),
                     .reason = LossReason::kCut});
    builder.warn(fmt::format(
        "{} is cut short after byte {}: events after {} may be missing; the rest was read", file,
        format_count(blocks.back().end()), seconds(complete_until)));
  } else if (missing == 0 && capture.first_damage) {
    builder.warn(fmt::format("{} has foreign data at byte {}, which was skipped", file,
                             format_count(*capture.first_damage)));
  }
}

}  // namespace weft
