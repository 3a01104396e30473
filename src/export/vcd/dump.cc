#include <bit>

#include "export/merge.h"
#include "export/output.h"
#include "export/vcd/writer.h"

namespace weft::vcd {
namespace {

/// A signal as the dump refers to it.
struct Declared {
  uint32_t position = 0;
  Signal::Type type{};
};

/// Letters only, so that no code looks like a keyword, a time or a value.
void add_code(Bytes& out, Declared signal) {
  do {
    out.add(static_cast<char>('A' + signal.position % 23));  // short of X and Z
    signal.position /= 23;
  } while (signal.position != 0);
}

class Dump {
 public:
  explicit Dump(const Waves& waves) : waves_(waves) {
    for (const Table<Change>& changes : waves.changes) {
      const auto times = changes.column<&Change::ts>();
      changes_.add(times.size(), [times](size_t index) { return times[index]; });
    }
  }

  void write(const File& file) {
    Output output(file, "writing waveforms", changes_.size());
    declare();
    head_.print("#{}\n$dumpvars\n", waves_.ticks_at(waves_.start));
    head_.add(first_values_.view());
    head_.print("$end\n");
    output.write(head_);

    Timestamp last = waves_.start;
    output.write_pieces<Changes>(
        [&](Changes& piece) {
          piece.clear();
          // A piece has all changes of its last moment.
          while (!changes_.empty() &&
                 (piece.size() < kChangesPerPiece || changes_.next().key == last)) {
            const auto& [ts, table, index] = changes_.next();
            piece.emplace_back(table, index);
            last = ts;
            changes_.advance();
          }
          output.count_steps(piece.size());
          return !piece.empty();
        },
        [this](const Changes& piece, Bytes& out) { write_changes(out, piece); });

    // GTKWave also refuses a dump that takes no time.
    const int64_t end = waves_.ticks_at(std::max(waves_.end, waves_.start + waves_.tick));
    Bytes tail;
    if (end > waves_.ticks_at(last)) tail.add('#', end, '\n');
    output.write(tail);
  }

 private:
  static constexpr size_t kChangesPerPiece = 8192;

  /// Each by its table and row.
  using Changes = std::vector<std::pair<uint32_t, Id<Change>>>;

  void declare() {
    head_.print("$version Weft $end\n$timescale 1 {} $end\n$scope module weft $end\n",
                waves_.tick == 1 ? "ns" : "us");
    std::vector<std::string> open;
    const auto enter = [&](const std::vector<std::string>& path) {
      const auto common = std::ranges::mismatch(open, path).in1 - open.begin();
      for (; std::ssize(open) > common; open.pop_back()) head_.print("$upscope $end\n");
      while (open.size() < path.size())
        head_.print("$scope module {} $end\n", open.emplace_back(path[open.size()]));
    };
    for (const Scope& scope : waves_.scopes) {
      enter(scope.path);
      for (const Signal& signal : scope.signals) declare(signal);
    }
    enter({});
    // GTKWave refuses a dump without signals.
    if (count_ == 0) declare({.id = SignalId(0), .name = "the_trace_is_empty"});
    head_.print("$upscope $end\n$enddefinitions $end\n");
  }

  void declare(const Signal& signal) {
    declared_.resize(std::max<size_t>(declared_.size(), signal.id.index() + 1));
    const Declared entry = declared_[signal.id.index()] = {count_++, signal.type};
    const bool is_bus = signal.type == Signal::Type::kBus;
    switch (signal.type) {
      case Signal::Type::kEvent: head_.add("$var event 1 "); break;
      case Signal::Type::kReal: head_.add("$var real 64 "); break;
      default:
        head_.add("$var wire ", is_bus ? waves_.frame_bits : 1, ' ');
        write_value(first_values_, entry, is_bus ? Signal::kIdle : 0);
    }
    add_code(head_, entry);
    head_.add(' ', signal.name);
    if (is_bus && waves_.frame_bits > 1) head_.add(" [", waves_.frame_bits - 1, ":0]");
    head_.add(" $end\n");
  }

  void write_value(Bytes& out, Declared entry, uint64_t value) const {
    if (entry.type == Signal::Type::kReal) {
      out.add('r', std::bit_cast<double>(value), ' ');
    } else if (entry.type != Signal::Type::kBus) {
      out.add(value == 0 ? '0' : '1');
    } else if (value == Signal::kIdle) {
      out.add("bz ");
    } else {
      out.add('b');
      for (int bit = waves_.frame_bits - 1; bit >= 0; --bit)
        out.add((value >> bit & 1) == 0 ? '0' : '1');
      out.add(' ');
    }
    add_code(out, entry);
    out.add('\n');
  }

  /// Changes of one moment are in the order in which their signals are declared.
  void write_changes(Bytes& out, const Changes& piece) const {
    struct Known {
      Timestamp ts;
      uint64_t value;
      Declared signal;
    };
    std::vector<Known> changes(piece.size());
    for (Known* known = changes.data(); const auto& [table, id] : piece) {
      const Change change = waves_.changes[table][id];
      *known++ = {change.ts, change.value, declared_[change.signal.index()]};
    }
    const auto position = [](const Known& change) { return change.signal.position; };
    for (auto next = changes.begin(); next != changes.end();) {
      const Timestamp ts = next->ts;
      if (ts > waves_.start) out.add('#', waves_.ticks_at(ts), '\n');
      const auto end =
          std::find_if(next, changes.end(), [&](auto later) { return later.ts != ts; });
      if (!std::ranges::is_sorted(next, end, {}, position))
        std::ranges::stable_sort(next, end, {}, position);
      for (; next != end; ++next) write_value(out, next->signal, next->value);
    }
  }

  const Waves& waves_;
  Merge<Timestamp> changes_;
  Bytes head_;
  Bytes first_values_;
  std::vector<Declared> declared_;  // by signal
  uint32_t count_ = 0;
};

}  // namespace

void write_dump(const Waves& waves, const File& file) { Dump(waves).write(file); }

}  // namespace weft::vcd
