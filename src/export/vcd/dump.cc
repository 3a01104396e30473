#include <bit>

#include "export/merge.h"
#include "export/output.h"
#include "export/vcd/writer.h"

namespace weft::vcd {
namespace {

/// Letters only, so that no code looks like a keyword, a time or a value.
std::string code_of(size_t number) {
  std::string code;
  do {
    code += static_cast<char>('A' + number % 23);  // short of X and Z
    number /= 23;
  } while (number != 0);
  return code;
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
    for (const Declared& entry : declared_) {
      if (entry.type == Signal::Type::kBit) write_value(head_, entry, 0);
      if (entry.type == Signal::Type::kBus) write_value(head_, entry, Signal::kIdle);
    }
    head_.print("$end\n");
    output.write(head_);

    Timestamp last = waves_.start;
    output.write_pieces<Changes>(
        [&](Changes& piece) {
          piece.clear();
          // A piece has all changes of its last moment.
          while (!changes_.empty() &&
                 (piece.size() < kChangesPerPiece || changes_.next().key == last)) {
            const auto [ts, table, index] = changes_.pop();
            piece.emplace_back(table, Id<Change>(index));
            last = ts;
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
  static constexpr size_t kChangesPerPiece = 16'384;

  /// Each by its table and row.
  using Changes = std::vector<std::pair<uint32_t, Id<Change>>>;
  struct Declared {
    Signal::Type type;
    std::string code;
  };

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
    if (declared_.empty()) declare({.name = "the_trace_is_empty"});
    head_.print("$upscope $end\n$enddefinitions $end\n");
  }

  void declare(const Signal& signal) {
    if (const SignalId id = signal.id) {
      positions_.resize(std::max<size_t>(positions_.size(), id.index() + 1));
      positions_[id.index()] = static_cast<uint32_t>(declared_.size());
    }
    const std::string& code =
        declared_.emplace_back(Declared{signal.type, code_of(declared_.size())}).code;
    switch (signal.type) {
      case Signal::Type::kBit: head_.print("$var wire 1 {} {} $end\n", code, signal.name); break;
      case Signal::Type::kEvent: head_.print("$var event 1 {} {} $end\n", code, signal.name); break;
      case Signal::Type::kReal: head_.print("$var real 64 {} {} $end\n", code, signal.name); break;
      case Signal::Type::kBus:
        head_.print("$var wire {} {} {}{} $end\n", waves_.frame_bits, code, signal.name,
                    waves_.frame_bits == 1 ? "" : fmt::format(" [{}:0]", waves_.frame_bits - 1));
        break;
    }
  }

  void write_value(Bytes& out, const Declared& entry, uint64_t value) const {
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
    out.add(entry.code, '\n');
  }

  /// Changes of one moment are in the order in which their signals are declared.
  void write_changes(Bytes& out, const Changes& piece) const {
    const auto position = [&](const Change& change) { return positions_[change.signal.index()]; };
    std::vector<Change> moment;
    const auto write_moment = [&] {
      const int64_t ticks = waves_.ticks_at(moment.front().ts);
      if (ticks > waves_.ticks_at(waves_.start)) out.add('#', ticks, '\n');
      if (!std::ranges::is_sorted(moment, {}, position))
        std::ranges::stable_sort(moment, {}, position);
      for (const Change& change : moment)
        write_value(out, declared_[position(change)], change.value);
      moment.clear();
    };
    for (const auto& [table, id] : piece) {
      const Change change = waves_.changes[table][id];
      if (!moment.empty() && moment.front().ts != change.ts) write_moment();
      moment.push_back(change);
    }
    write_moment();
  }

  const Waves& waves_;
  Merge<Timestamp> changes_;
  Bytes head_;
  std::vector<Declared> declared_;
  std::vector<uint32_t> positions_;  // in `declared_`, by signal
};

}  // namespace

void write_dump(const Waves& waves, const File& file) { Dump(waves).write(file); }

}  // namespace weft::vcd
