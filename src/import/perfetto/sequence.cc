#include "import/perfetto/sequence.h"

#include "import/perfetto/proto.h"

namespace weft::pftrace {
void InternedTexts::add(std::string_view entry, Context& context) {
  const uint64_t iid = find_field(entry, proto::interned_text::kIid).value;
  const StringId text = context.text(find_field(entry, proto::interned_text::kText).bytes());
  if (iid > 2 * ++size_ + 16) {
    scattered_[iid] = text;
    return;
  }
  if (iid >= counted_.size()) counted_.resize(iid + 1);
  counted_[iid] = text;
}

StringId InternedTexts::find_scattered(uint64_t iid, Context& context) const {
  if (const auto found = scattered_.find(iid); found != scattered_.end()) return found->second;
  if (iid != 0) context.note("interned_text_missing");
  return {};
}

SourceLocation SourceLocation::parse(std::string_view message, Context& context) {
  const WireField line = find_field(message, proto::source::kLine);
  return {context.name(find_field(message, proto::source::kFile).bytes()),
          context.name(find_field(message, proto::source::kFunction).bytes()),
          line.tag != 0 ? MaybeInt(line.uint32()) : MaybeInt()};
}

void IncrementalState::intern(std::string_view message, Context& context) {
  namespace interned = proto::interned;
  for (const WireField field : Fields(message)) {
    switch (field.tag) {
      case interned::kCategory: categories.add(field.bytes(), context); break;
      case interned::kEventName: event_names.add(field.bytes(), context); break;
      case interned::kAnnotationName: annotation_names.add(field.bytes(), context); break;
      case interned::kAnnotationString: annotation_strings.add(field.bytes(), context); break;
      case interned::kLogBody: log_bodies.add(field.bytes(), context); break;
      case interned::kKernelSymbol: kernel_symbols.add(field.bytes(), context); break;
      case interned::kBuildId:
      case interned::kMappingPath:
      case interned::kMapping:
      case interned::kFunctionName:
      case interned::kSourcePath:
      case interned::kFrame:
      case interned::kCallstack: stacks.add(field); break;
      case interned::kSource:
        sources[find_field(field.bytes(), proto::source::kIid).value] =
            SourceLocation::parse(field.bytes(), context);
        break;
      default: break;
    }
  }
}

void Sequence::lose_packets(Context& context) {
  context.note("packets_lost");
  // The kernel's events are accounted for by CPU.
  if (gap_ || has_ftrace) return;
  if (thread || latest_ != Context::kAtStart) {
    gap_ = LossReason::kBufferFull;
  } else {
    // It is no program's, and so writes statistics or the like.
    context.add_loss(
        {.source = context.text("system"), .reason = LossReason::kBufferFull, .kernel_only = true},
        context.last(), context.last());
  }
}

void Sequence::skip_packet(Context& context) {
  context.note("packet_without_state");
  if (!gap_) gap_ = LossReason::kOverwritten;
}

void Sequence::close_gap(Timestamp ts, Context& context) {
  if (!gap_) return;
  context.add_loss({.reason = *gap_, .utid = thread}, latest_, ts);
  gap_.reset();
}

}  // namespace weft::pftrace
