#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "export/bytes.h"

namespace weft {

/// Writes an export in pieces, which are formatted in parallel and written in order.
class Output {
 public:
  /// The work takes `steps`, of which the user is shown the share that is done.
  Output(const File& file, std::string activity, uint64_t steps)
      : file_(file), progress_(std::move(activity), steps) {}

  void write(const Bytes& bytes);

  /// `take(piece)` fills a `Piece` with what comes next, or returns false. It runs on one core at a
  /// time, and `format(piece, bytes)` on all.
  template <typename Piece, typename Take, typename Format>
  void write_pieces(Take take, Format format) {
    // Two cores that wrote to one cache line would stall each other.
    struct alignas(128) Batch {
      Piece piece;
      Bytes bytes;
    };
    run_pipeline<Batch>([&](Batch& batch) { return take(batch.piece); },
                        [&](Batch& batch) {
                          batch.bytes.clear();
                          format(batch.piece, batch.bytes);
                        },
                        [&](const Batch& batch) { write(batch.bytes); });
  }
  /// For `take` to call.
  void count_steps(uint64_t steps) { progress_.update(steps_done_ += steps); }

  /// The same for events, of which each is a step. `next(event)` fills in one, or returns false,
  /// and `format(events, bytes)` spells a span of them.
  template <typename Event, typename Next, typename Format>
  void write_events(Next next, Format format) {
    write_pieces<std::vector<Event>>(
        [&](std::vector<Event>& events) {
          events.clear();
          while (events.size() < kEventsPerPiece) {
            if (next(events.emplace_back())) continue;
            events.pop_back();
            break;
          }
          count_steps(events.size());
          return !events.empty();
        },
        format);
  }

 private:
  /// Their text is still in the core's cache when it is written.
  static constexpr size_t kEventsPerPiece = 2048;

  const File& file_;
  Progress progress_;
  uint64_t steps_done_ = 0;
  uint64_t bytes_written_ = 0;
  uint64_t bytes_sent_to_disk_ = 0;
};

}  // namespace weft
