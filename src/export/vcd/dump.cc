#include <bit>
#include <queue>

#include "export/text_sink.h"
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
  Dump(const Waves& waves, const File& file) : waves_(waves), out_(file) {}

  void write() {
    declare();
    out_.print("#{}\n$dumpvars\n", waves_.ticks_at(waves_.start));
    for (const Declared& entry : declared_) {
      if (entry.signal->type == Signal::Type::kBit) write_value(entry, 0);
      if (entry.signal->type == Signal::Type::kBus) write_value(entry, Signal::kIdle);
    }
    out_.print("$end\n");
    write_changes();
    out_.flush();
  }

 private:
  struct Declared {
    const Signal* signal;
    std::string code;
    size_t written = 0;
  };

  void declare() {
    out_.print("$version Weft $end\n$timescale 1 {} $end\n$scope module weft $end\n",
               waves_.tick == 1 ? "ns" : "us");
    std::vector<std::string> open;
    const auto enter = [&](const std::vector<std::string>& path) {
      const auto common = std::ranges::mismatch(open, path).in1 - open.begin();
      for (; std::ssize(open) > common; open.pop_back()) out_.print("$upscope $end\n");
      while (open.size() < path.size())
        out_.print("$scope module {} $end\n", open.emplace_back(path[open.size()]));
    };
    for (const Scope& scope : waves_.scopes) {
      enter(scope.path);
      for (const Signal& signal : scope.signals) declare(signal);
    }
    enter({});
    // GTKWave refuses a dump without signals.
    if (declared_.empty()) declare(nothing_);
    out_.print("$upscope $end\n$enddefinitions $end\n");
  }

  void declare(const Signal& signal) {
    const std::string& code =
        declared_.emplace_back(Declared{&signal, code_of(declared_.size())}).code;
    switch (signal.type) {
      case Signal::Type::kBit: out_.print("$var wire 1 {} {} $end\n", code, signal.name); break;
      case Signal::Type::kEvent: out_.print("$var event 1 {} {} $end\n", code, signal.name); break;
      case Signal::Type::kReal: out_.print("$var real 64 {} {} $end\n", code, signal.name); break;
      case Signal::Type::kBus:
        out_.print("$var wire {} {} {}{} $end\n", waves_.frame_bits, code, signal.name,
                   waves_.frame_bits == 1 ? "" : fmt::format(" [{}:0]", waves_.frame_bits - 1));
        break;
    }
  }

  void write_value(const Declared& entry, uint64_t value) {
    if (entry.signal->type == Signal::Type::kReal) {
      out_.print("r{} {}\n", std::bit_cast<double>(value), entry.code);
    } else if (entry.signal->type != Signal::Type::kBus) {
      out_.print("{}{}\n", value, entry.code);
    } else if (value == Signal::kIdle) {
      out_.print("bz {}\n", entry.code);
    } else {
      out_.print("b{:0{}b} {}\n", value, waves_.frame_bits, entry.code);
    }
  }

  void write_changes() {
    using Due = std::pair<Timestamp, size_t>;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due;
    const auto schedule = [&](size_t index) {
      const Declared& entry = declared_[index];
      if (entry.written < entry.signal->changes.size())
        due.emplace(entry.signal->changes[entry.written].ts, index);
    };
    for (size_t index = 0; index < declared_.size(); ++index) schedule(index);

    int64_t now = waves_.ticks_at(waves_.start);
    const auto advance_to = [&](Timestamp ts) {
      const int64_t ticks = waves_.ticks_at(ts);
      if (ticks > now) out_.print("#{}\n", now = ticks);
    };
    while (!due.empty()) {
      const auto [ts, index] = due.top();
      due.pop();
      advance_to(ts);
      Declared& entry = declared_[index];
      write_value(entry, entry.signal->changes[entry.written++].value);
      schedule(index);
    }
    // It also refuses one that takes no time.
    advance_to(std::max(waves_.end, waves_.start + waves_.tick));
  }

  const Waves& waves_;
  TextSink out_;
  std::vector<Declared> declared_;
  const Signal nothing_{.name = "the_trace_is_empty"};
};

}  // namespace

void write_dump(const Waves& waves, const File& file) { Dump(waves, file).write(); }

}  // namespace weft::vcd
