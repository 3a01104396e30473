#include "import/weft/absent_parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/label.h"
#include "import/weft/record_cursor.h"
#include "trace/parts.h"

namespace weft {
namespace {

bool begins_part(const Block& block, BlockDecoder& decoder) {
  if (block.header.number == 0 || block.header.kind != format::BlockKind::kNotes) return false;
  ByteCursor notes(decoder.decode(block).value_or(std::span<const std::byte>()));
  while (!notes.at_end() && !notes.failed()) {
    if (Record::read(notes).head.type == format::RecordType::kPart) return true;
  }
  return false;
}

}  // namespace

AbsentParts AbsentParts::of(std::span<const Block> blocks, std::span<const Block> labels,
                            BlockDecoder& decoder) {
  const format::BlockHeader& last = blocks.back().header;
  return {begins_part(blocks.front(), decoder),
          std::ranges::any_of(labels, [&](const Block& label) {
            return format::Label{label.header.flags} == format::Label::kPart &&
                   label.header.capture == last.capture && label.header.number == last.number;
          })};
}

void account_for_absent_parts(std::span<const CaptureSpan> captures, bool of_several_files,
                              TraceBuilder& builder) {
  const auto add_loss = [&](Timestamp from, Timestamp to, std::string_view side, Timestamp edge) {
    builder.add(Loss{.source = builder.text(kMissingPartSource),
                     .ts = from,
                     .dur = to - from,
                     .reason = LossReason::kCut});
    builder.warn(fmt::format("a part of the recording is missing, from {} {}", side,
                             format_moment(edge - builder.origin())));
  };
  AbsentParts any;
  for (const auto& [start, end, absent] : captures) {
    any = {any.earlier || absent.earlier, any.later || absent.later};
    // What is absent lies between this run and its neighbours.
    std::optional<Timestamp> previous_end;
    std::optional<Timestamp> next_start;
    for (const CaptureSpan& other : captures) {
      if (other.end < start) previous_end = std::max(other.end, previous_end.value_or(other.end));
      if (other.start > end) next_start = std::min(other.start, next_start.value_or(other.start));
    }
    if (absent.earlier && previous_end) add_loss(*previous_end, start, "before", start);
    if (absent.later && of_several_files) add_loss(end, next_start.value_or(end), "after", end);
  }
  if (any.earlier) builder.add(Metadata{builder.text(kPartsNotReadKey), builder.text("earlier")});
  if (any.later) builder.add(Metadata{builder.text(kPartsNotReadKey), builder.text("later")});
}

}  // namespace weft
