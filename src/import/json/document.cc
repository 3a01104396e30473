#include "import/json/document.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "import/json/event_parser.h"
#include "import/json/faults.h"
#include "import/json/landmarks.h"
#include "import/json/mender.h"

namespace weft::json {
namespace {

using Status = Mended::Status;

/// More threads and their memory do not pay for less than this, so it is read by one.
constexpr uint64_t kAloneBytes = 4 * kMiB;
/// With its index and its events, a batch stays in the cache.
constexpr size_t kBatchBytes = 128 * kKiB;
constexpr size_t kLoneBatchBytes = 32 * kKiB;
/// How far beyond that the event is sought with which the next batch begins.
constexpr size_t kCutBytes = 16 * kKiB;
/// How far ahead an object must show what it is, and the size up to which a member is small.
constexpr size_t kSightBytes = kMiB;
constexpr size_t kLongestKey = 4 * kKiB;

std::string_view peek_at_most(Input& input, size_t bytes) {
  return input.peek(bytes).substr(0, bytes);
}

/// Passes `"key":` and the spaces after it, if that is what comes next.
std::optional<std::string> take_key(Input& input) {
  const std::string_view text = peek_at_most(input, kLongestKey);
  const size_t end = text.starts_with('"') ? find_string_end(text, 0) : kNowhere;
  if (end == kNowhere) return std::nullopt;
  const size_t colon = skip_spaces(text, end + 1);
  if (!text.substr(colon).starts_with(':')) return std::nullopt;
  input.skip(skip_spaces(text, colon + 1));
  return std::string(text.substr(1, end - 1));
}

/// A stretch of the file that is taken for a run of whole events, until the parser finds otherwise.
struct Batch {
  uint64_t offset = 0;
  std::string text;
  EventParser parser;
  EventParser::Outcome outcome;

  bool take(Input& input, size_t bytes) {
    const std::string_view ahead = peek_at_most(input, bytes + kCutBytes);
    if (!ahead.starts_with('{')) return false;
    const std::string_view beyond = ahead.substr(std::min(ahead.size(), bytes));
    const size_t cut = std::min(find_event(beyond, beyond.size()), beyond.size());
    offset = input.offset();
    text = ahead.substr(0, ahead.size() - beyond.size() + cut);
    input.skip(text.size());
    return true;
  }

  void parse() {
    outcome = parser.parse(std::string_view(text).substr(0, text.rfind('}') + 1), offset);
  }
};

/// Reads whatever comes next wherever it stands, so that it finds its feet again after damage.
class DocumentReader {
 public:
  DocumentReader(Input& input, Repairs& repairs, const DocumentSink& sink)
      : input_(input), repairs_(repairs), sink_(sink) {}

  void read() {
    while (skip_separators(input_)) {
      const char c = input_.peek(1).front();
      if (c == '{') {
        read_objects();
      } else if (c == '[' || c == ']') {
        is_in_list_ = c == '[';
        input_.skip(1);
      } else if (c == '}') {
        is_in_document_ = is_in_document_ && is_in_list_;
        input_.skip(1);
      } else if (c == '"' && !is_in_list_) {
        read_member();
      } else {
        skip_damage(is_in_list_ ? Repair("malformed_event") : "malformed_member");
      }
    }
    // The format lets a bare list end anywhere between events.
    if (is_in_document_) repairs_.note("truncated_input", input_.offset());
  }

 private:
  void read_objects() {
    if (is_in_list_ && input_.offset() >= careful_until_) return read_batches();
    const ObjectKind kind = kind_of_object(peek_at_most(input_, kSightBytes));
    if (is_in_list_ ? kind != ObjectKind::kDocument : kind == ObjectKind::kEvent) {
      is_in_list_ = true;
      return read_one_event();
    }
    is_in_list_ = false;
    is_in_document_ = true;
    input_.skip(1);
  }

  /// The fast way, on all cores, up to the first batch that has more than sound events. The rest of
  /// that one is read event by event. Those after it may be cut wrongly, and go back to the input.
  void read_batches() {
    std::atomic<bool> has_stopped = false;
    std::string unread;
    const auto join = [&](const Batch& batch) {
      std::string_view rest = batch.text;
      if (!has_stopped) {
        sink_.on_events(batch.outcome.events);
        rest.remove_prefix(batch.outcome.length);
        if (rest.find_first_not_of(", \t\r\n") == kNowhere) return;
        has_stopped = true;
        careful_until_ = batch.offset + batch.text.size();
      }
      unread += rest;
    };
    const auto take = [&](Batch& batch, size_t bytes) {
      return !has_stopped && batch.take(input_, bytes);
    };
    const uint64_t alone_until = input_.offset() + kAloneBytes;
    while (input_.offset() < alone_until && take(batches_.front(), kLoneBatchBytes)) {
      batches_.front().parse();
      join(batches_.front());
    }
    run_pipeline_in(
        batches_.size(), [&](size_t place) { return take(batches_[place], kBatchBytes); },
        [&](size_t place) { batches_[place].parse(); },
        [&](size_t place) { join(batches_[place]); });
    input_.put_back(unread);
  }

  void read_one_event() {
    const uint64_t offset = input_.offset();
    const Mended event = mend_next(limits::kEventBytes);
    if (event.status == Status::kBeyondLimit) {
      repairs_.note("event_beyond_limit", offset, event.limit);
      input_.skip(event.length);
      find_footing();
      return;
    }
    if (event.status != Status::kWhole) {
      input_.skip(1);
      // If the file ends within the event, any list that ends there is one of its arguments.
      const bool is_unfinished = event.status == Status::kUnfinished;
      if (is_unfinished) is_in_list_ = false;
      const bool is_cut = !find_footing() && is_unfinished;
      if (is_cut) is_in_document_ = false;
      return repairs_.note(is_cut ? Repair("truncated_input") : "malformed_event", offset);
    }
    input_.skip(event.length);
    // Writers that put a comma after each event end with this.
    if (event.json == "{}") return;
    const EventParser::Outcome outcome = parser_.parse(event.json, offset);
    sink_.on_events(outcome.events);
    if (outcome.length != 0) return note_mends(event, offset);
    repairs_.note(outcome.limit.empty() ? Repair("malformed_event") : "event_beyond_limit", offset,
                  outcome.limit);
  }

  void read_member() {
    const std::optional<std::string> key = take_key(input_);
    if (!key) return skip_damage("malformed_member");
    if (*key == "ph") return skip_damage("malformed_event");  // which has lost its brace
    const uint64_t offset = input_.offset();
    const std::string_view next = input_.peek(2);
    if (*key == "traceEvents" && next.starts_with('[')) return;
    if (*key == "traceEvents" && !next.starts_with('n')) {
      repairs_.note("malformed_member", offset, "traceEvents is not a list");
      return skip_value(input_);
    }
    if (*key == "systemTraceEvents") {
      if (!next.starts_with("\"\"")) repairs_.note("system_trace_not_read", offset);
      return skip_value(input_);
    }

    const Mended value = mend_next(kSightBytes);
    if (value.status == Status::kMalformed) return skip_damage("malformed_member");
    if (value.status != Status::kWhole) return skip_value(input_);
    input_.skip(value.length);
    note_mends(value, offset);
    const std::string wrapped = R"({"ph":"M","args":)" + value.json + "}";
    for (const Event& wrapper : parser_.parse(wrapped, offset).events) {
      sink_.on_member(*key, wrapper.args, offset);
    }
  }

  /// Unfinished only if the file ends within the value.
  Mended mend_next(size_t most_bytes) {
    for (size_t bytes = kLoneBatchBytes;; bytes *= 4) {
      const std::string_view text = peek_at_most(input_, std::min(bytes, most_bytes));
      Mended value = mend_value(text);
      if (value.status != Status::kUnfinished || text.size() < std::min(bytes, most_bytes)) {
        return value;
      }
      if (text.size() == most_bytes) return {Status::kBeyondLimit, most_bytes, {}, {}, kEventLimit};
    }
  }

  void note_mends(const Mended& value, uint64_t offset) {
    for (const Mended::Mend& mend : value.mends) repairs_.note(mend.repair, offset + mend.at);
  }

  void skip_damage(const Repair& repair) {
    const uint64_t offset = input_.offset();
    input_.skip(1);
    if (find_footing() || !is_in_document_) repairs_.note(repair, offset);
  }

  /// Goes to the next event, or with none near, to the end of the list. Returns whether the file
  /// has either.
  bool find_footing() {
    while (true) {
      const std::string_view text = peek_at_most(input_, 2 * kSightBytes);
      if (text.empty()) return false;
      const size_t near = std::min(text.size(), kSightBytes);
      if (input_.offset() >= barren_until_) {
        if (const size_t event = find_event(text, near); event != kNowhere) {
          input_.skip(event);
          is_in_list_ = true;
          return true;
        }
        barren_until_ = input_.offset() + near;
      }
      const auto barren = static_cast<size_t>(barren_until_ - input_.offset());
      const size_t end = is_in_list_ ? find_list_end(text.substr(0, barren)) : kNowhere;
      input_.skip(std::min(end, barren));
      if (end != kNowhere) return true;
    }
  }

  Input& input_;
  Repairs& repairs_;
  const DocumentSink& sink_;
  EventParser parser_;
  std::vector<Batch> batches_{2 * thread_count()};
  bool is_in_document_ = false;
  bool is_in_list_ = false;
  // No stretch is tried twice as a batch, or searched twice for an event.
  uint64_t careful_until_ = 0;
  uint64_t barren_until_ = 0;
};

bool has_events_member(Input& input) {
  input.skip(1);
  while (skip_separators(input)) {
    const std::optional<std::string> key = take_key(input);
    if (!key) return false;
    if (*key == "traceEvents") return true;
    skip_value(input);
  }
  return false;
}

}  // namespace

bool is_trace_document(Input& input) {
  if (!skip_separators(input)) return false;
  const std::string_view text = peek_at_most(input, kSightBytes);
  const bool has_event =
      (text.starts_with('[') || text.starts_with('{')) && find_event(text, text.size()) != kNowhere;
  if (text.starts_with('[')) {
    const size_t first = skip_spaces(text, 1);
    if (text.substr(first).starts_with('{')) return has_event;
    if (!text.substr(first).starts_with(']')) return first == text.size();
    return has_event || skip_spaces(text, first + 1) == text.size();
  }
  if (!text.starts_with('{')) return false;
  const ObjectKind kind = kind_of_object(text);
  if (kind == ObjectKind::kUnknown) return has_events_member(input);
  return kind == ObjectKind::kBroken ? has_event : kind != ObjectKind::kOther;
}

void read_document(Input& input, Repairs& repairs, const DocumentSink& sink) {
  DocumentReader(input, repairs, sink).read();
}

}  // namespace weft::json
