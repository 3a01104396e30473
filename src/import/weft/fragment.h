#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "import/weft/chunk_cursor.h"
#include "import/weft/names.h"

namespace weft {

/// What can be made of programs' chunks without knowing those before them, and so on any thread:
/// the time of each record, and the slices with their arguments. All other records are passed on as
/// events, for the ChunkDecoder, which joins the fragments in order.
class Fragment {
 public:
  struct Event {
    format::Word head = 0;
    std::span<const std::byte> payload;
    Timestamp ts;
    Ticks ticks{};
    /// With no record: this slice of the piece has begun, and a later event will end it.
    SliceId open_slice;

    Record record() const { return {format::Head::unpack(head), ByteCursor(payload)}; }
  };

  /// What one chunk gave.
  struct Piece {
    struct Range {
      size_t begin = 0;
      size_t end = 0;
    };

    format::ChunkHeader header;
    /// At its first record, should it have to be read again.
    ChunkCursor records;
    const ClockFit* fit = nullptr;
    /// Of its first and last records. Without any, the first is later than the last.
    Timestamp first = kLatestRecorded;
    Timestamp last;
    Range events;
    Range slices;
    Range args;
    Range text_args;
    size_t arg_sets = 0;
    int64_t malformed = 0;
    int64_t beyond_chunk = 0;
    int64_t ran_backwards = 0;
  };

  /// Reads the records of the chunk that `chunks` is at. A thread's times are made to rise strictly
  /// from `previous`, so that ties cannot hide the order. A core's records all become events, at
  /// the times that `fit` gives. The pieces and events point into the block.
  Piece read(const format::ChunkHeader& header, ChunkCursor& chunks, const SourceNames& source,
             const ClockFit& fit, Timestamp previous = kEarliestRecorded);

  /// Until the next `read`.
  std::span<const Event> events_of(const Piece& piece) const { return events_.part(piece.events); }
  /// Adds its slices, arguments and repairs. Returns the id of the first slice.
  SliceId add_rows(const Piece& piece, TrackId track, TraceBuilder& builder);

  void clear();

 private:
  friend struct EventName;

  struct PlainSlice {
    Timestamp ts;
    Duration dur;
    StringId name;
    StringId category;
    ArgSetId args;
  };

  struct OpenSlice {
    size_t index;
    Ticks ticks;
  };

  /// A vector for the hot loop, whose room is made beforehand.
  template <typename Element>
  struct List {
    Pages pages;
    size_t size = 0;

    void make_room(size_t more) { pages.grow_to((size + more) * sizeof(Element)); }
    Element& operator[](size_t index) const { return static_cast<Element*>(pages.data())[index]; }
    /// It is filled member by member, since a copy of what has just been written stalls the CPU.
    Element& add() { return (*this)[size++]; }
    std::span<Element> part(Piece::Range range) const {
      return {static_cast<Element*>(pages.data()) + range.begin, range.end - range.begin};
    }
  };

  void pass_on(format::Word head, std::span<const std::byte> payload, Timestamp ts, Ticks ticks,
               SliceId open_slice = {});
  void pass_on_open_slices(size_t first_slice);

  // As in TraceBuilder. Sets are numbered within the piece, and texts within the fragment.
  ArgSetId begin_args() { return ArgSetId(arg_sets_++); }
  StringId text(std::string_view bytes);
  void add_arg(StringId key, auto value);

  List<Event> events_;
  List<PlainSlice> slices_;
  List<OpenSlice> open_;
  List<Arg> args_;
  size_t arg_sets_ = 0;
  /// The positions of those arguments that are text.
  List<size_t> text_args_;
  std::vector<std::string_view> texts_;
  HashMap<std::string_view, StringId> known_texts_;
  /// The builder's ids for the first of `texts_`.
  std::vector<StringId> interned_;
};

}  // namespace weft
