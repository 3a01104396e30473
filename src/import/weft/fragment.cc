#include "import/weft/fragment.h"

#include <algorithm>
#include <memory>

namespace weft {
namespace {

/// Cores read their counters a little apart, and we add a nanosecond to each tie.
constexpr Duration kUnremarkableStepBack = kMicrosecond;

}  // namespace

[[gnu::always_inline]] inline void Fragment::add_arg(StringId key, auto value) {
  if constexpr (std::is_same_v<decltype(value), StringId>) text_args_.add() = args_.size;
  Arg& arg = args_.add();
  arg.arg_set_id = ArgSetId(arg_sets_ - 1);
  arg.key = key;
  std::construct_at(&arg.value, value);
}

StringId Fragment::text(std::string_view bytes) {
  const auto [known, is_new] = known_texts_.try_emplace(bytes, StringId(texts_.size()));
  if (is_new) texts_.push_back(bytes);
  return known->second;
}

[[gnu::noinline]] void Fragment::pass_on(format::Word head, std::span<const std::byte> payload,
                                         Timestamp ts, Ticks ticks, SliceId open_slice) {
  Event& event = events_.add();
  event.head = head;
  event.payload = payload;
  event.ts = ts;
  event.ticks = ticks;
  event.open_slice = open_slice;
}

/// So the decoder has all scopes that are open around each event, in their order.
void Fragment::pass_on_open_slices(size_t first_slice) {
  for (const auto& [index, ticks] : open_.part({0, std::exchange(open_.size, 0)}))
    pass_on(0, {}, {}, ticks, SliceId(index - first_slice));
}

Fragment::Piece Fragment::read(const format::ChunkHeader& header, ChunkCursor& chunks,
                               const SourceNames& source, const ClockFit& fit, Timestamp previous) {
  using format::RecordType;
  Piece piece{.header = header,
              .records = chunks,
              .fit = &fit,
              .events = {events_.size},
              .slices = {slices_.size},
              .args = {args_.size},
              .text_args = {text_args_.size}};
  arg_sets_ = 0;
  // Each of these takes a word or more.
  events_.make_room(header.words);
  slices_.make_room(header.words);
  open_.make_room(header.words);
  args_.make_room(header.words);
  text_args_.make_room(header.words);
  const bool is_thread = !source.core;
  const std::span<const EventName> names = source.events;
  const Timestamp end = fit.to_trace_time(Ticks{header.end_ticks});

  ClockFit::Line line = fit.line_at(Ticks{header.begin_ticks});
  // A copy can stay in registers.
  ChunkCursor records = chunks;
  for (Record record; records.next(record);) {
    const format::Head head = record.head;
    if (!line.holds_at(records.ticks())) [[unlikely]] {
      line = fit.line_at(records.ticks());
    }
    Timestamp ts = line.to_trace_time(records.ticks());
    if (format::has_time(head.type)) [[likely]] {
      if (ts > end + kSecond) [[unlikely]] {
        ++piece.beyond_chunk;
        ts = end;
      }
      if (ts <= previous && is_thread) [[unlikely]] {
        if (ts + kUnremarkableStepBack < previous) ++piece.ran_backwards;
        ts = previous + 1;
      }
      previous = ts;
      piece.first = std::min(piece.first, ts);
    }

    if (head.type == RecordType::kEnd && open_.size != 0) {
      const size_t index = open_[--open_.size].index;
      PlainSlice& slice = slices_[index];
      slice.dur = ts - slice.ts;
      // See CaptureReader::want_only_slices.
      if (!slice.name && index + 1 == slices_.size) [[unlikely]] {
        --slices_.size;
      }
    } else if (head.type == RecordType::kBegin && is_thread && head.id != format::kInlineName &&
               head.id < names.size() && names[head.id].category) [[likely]] {
      const EventName& name = names[head.id];
      OpenSlice& open = open_.add();
      open.index = slices_.size;
      open.ticks = records.ticks();
      PlainSlice& slice = slices_.add();
      slice.ts = ts;
      slice.dur = 0;
      slice.name = name.name;
      slice.category = name.category;
      slice.args = name.read_args(record, *this);
      if (record.is_short()) [[unlikely]] {
        ++piece.malformed;
      }
    } else {
      pass_on_open_slices(piece.slices.begin);
      pass_on(head.pack(), record.payload.rest(), ts, records.ticks());
    }
  }
  pass_on_open_slices(piece.slices.begin);

  piece.malformed += records.take_malformed();
  chunks = records;
  piece.last = previous;
  piece.events.end = events_.size;
  piece.slices.end = slices_.size;
  piece.args.end = args_.size;
  piece.text_args.end = text_args_.size;
  piece.arg_sets = arg_sets_;
  return piece;
}

SliceId Fragment::add_rows(const Piece& piece, TrackId track, TraceBuilder& builder) {
  builder.count("record_malformed", piece.malformed);
  builder.count("time_beyond_chunk", piece.beyond_chunk);
  builder.count("time_ran_backwards", piece.ran_backwards);

  while (interned_.size() < texts_.size())
    interned_.push_back(builder.text(texts_[interned_.size()]));
  for (const size_t position : text_args_.part(piece.text_args)) {
    auto& text = std::get<StringId>(args_[position].value);
    text = interned_[text.index()];
  }

  const size_t first_set = builder.begin_arg_sets(piece.arg_sets).index();
  const std::span args = args_.part(piece.args);
  builder.append(args.size(), [=](size_t index) {
    const Arg& arg = args[index];
    return Arg{ArgSetId(first_set + arg.arg_set_id.index()), arg.key, arg.value};
  });
  const std::span slices = slices_.part(piece.slices);
  return builder.append(slices.size(), [=](size_t index) {
    const PlainSlice& slice = slices[index];
    // None is -1, and stays so without a branch, which would often be mispredicted.
    const size_t shift = first_set * static_cast<size_t>(static_cast<bool>(slice.args));
    return Slice{.ts = slice.ts,
                 .dur = slice.dur,
                 .name = slice.name,
                 .category = slice.category,
                 .track_id = track,
                 .arg_set_id = ArgSetId(slice.args.index() + shift)};
  });
}

void Fragment::clear() {
  events_.size = slices_.size = args_.size = text_args_.size = 0;
  texts_.clear();
  known_texts_.clear();
  interned_.clear();
}

}  // namespace weft
