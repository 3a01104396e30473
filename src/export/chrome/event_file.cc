#include "export/chrome/event_file.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "export/characters.h"
#include "trace/titles.h"

namespace weft::chrome {
namespace {

using Microseconds = InUnit<kMicrosecond>;

constexpr CharacterSet kUnescaped([](unsigned char c) {
  return c >= ' ' && c != '"' && c != '\\';
});

void add_literal(Bytes& out, std::string_view text) {
  kUnescaped.covers(text) ? out.add('"', text, '"') : out.add(nlohmann::json(text).dump());
}
void add_literal(Bytes& out, int64_t value) { out.add(value); }
/// JSON has no number for an infinity or a NaN.
void add_literal(Bytes& out, double value) {
  std::isfinite(value) ? out.add(Real{value}) : out.add('"', value, '"');
}

void add_address(Bytes& out, char phase, Address row) {
  out.add("\n{\"ph\":\"", phase, R"(","pid":)", row.pid);
  if (row.tid != 0) out.add(R"(,"tid":)", row.tid);
}

void add_name(Bytes& out, std::string_view what, Address row, std::string_view name, size_t rank) {
  add_address(out, 'M', row);
  out.add(R"(,"name":")", what, R"(_name","args":{"name":)");
  add_literal(out, name);
  out.add("}},");
  add_address(out, 'M', row);
  out.add(R"(,"name":")", what, R"(_sort_index","args":{"sort_index":)", rank, "}}");
}

Timestamp earliest_time(const Trace& trace) {
  Timestamp earliest = std::min(trace.origin, trace.start);
  for_each_table(trace, [&]<typename Row>(auto, auto, const Table<Row>& table) {
    if constexpr (Timed<Row>) {
      if (!table.empty()) earliest = std::min(earliest, begin_of(table.rows().front()));
    }
  });
  for (const Task task : trace.tasks.rows())
    earliest = std::min(earliest, life_of(task).first.value_or(earliest));
  return earliest;
}

}  // namespace

int32_t EventFile::Ids::claim(MaybeInt wanted) {
  if (wanted && *wanted > 0 && *wanted < 1'000'000'000 && given.insert(*wanted).second)
    return static_cast<int32_t>(*wanted);
  return next++;
}

EventFile::EventFile(const Trace& trace)
    : trace_(trace), args_(trace), zero_(earliest_time(trace)) {
  // So that a made-up thread never has the id of a made-up process, and becomes its main thread.
  tids_.next += 100'000'000;
}

void EventFile::begin(Bytes& out) { out.add(R"({"traceEvents":[)"); }

int32_t EventFile::add_process(Bytes& out, std::string_view name, MaybeInt pid, int rank) {
  const Address row{pids_.claim(pid)};
  if (!std::exchange(is_empty_, false)) out.add(',');
  add_name(out, "process", row, name, rank);
  return row.pid;
}

void EventFile::add_thread(Bytes& out, Address row, std::string_view name, size_t rank) {
  out.add(',');
  add_name(out, "thread", row, name, rank);
}

void EventFile::begin_event(Bytes& out, char phase, Address row, Timestamp ts) const {
  out.add(',');
  add_address(out, phase, row);
  out.add(R"(,"ts":)", Microseconds{ts - zero_});
}

void EventFile::add_event(Bytes& out, Address row, Timestamp ts, MaybeInt dur,
                          const Details& details) const {
  begin_event(out, dur ? 'X' : 'i', row, ts);
  dur ? out.add(R"(,"dur":)", Microseconds{*dur}) : out.add(R"(,"s":"t")");
  out.add(R"(,"name":)");
  add_literal(out, details.name);
  if (!details.category.empty()) {
    out.add(R"(,"cat":)");
    add_literal(out, details.category);
  }

  bool has_args = false;
  const auto add_arg = [&]<typename Value>(std::string_view key, const Value& value) {
    std::exchange(has_args, true) ? out.add(',') : out.add(R"(,"args":{)");
    add_literal(out, key);
    out.add(':');
    if constexpr (std::is_same_v<Value, StringId>) {
      add_literal(out, trace_.strings[value]);
    } else {
      add_literal(out, value);
    }
  };
  for (const Arg arg : args_[details.args])
    std::visit([&](auto value) { add_arg(trace_.strings[arg.key], value); }, arg.value);
  if (details.frame) add_arg("weft_frame", trace_.frames[details.frame].number);
  if (details.task) add_arg("weft_task_id", int64_t{details.task.index()});
  if (details.ran_on) add_arg("weft_ran_on", title_of(trace_, details.ran_on));
  if (details.incomplete) add_arg("weft_incomplete", int64_t{1});
  has_args ? out.add("}}") : out.add('}');
}

void EventFile::add_sample(Bytes& out, int32_t pid, Timestamp ts, std::string_view name,
                           const Number& value) const {
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real))
    return;
  begin_event(out, 'C', {pid}, ts);
  out.add(R"(,"name":)");
  add_literal(out, name);
  out.add(R"(,"args":{"value":)");
  std::visit([&](auto number) { add_literal(out, number); }, value);
  out.add("}}");
}

void EventFile::add_arrow(Bytes& out, uint64_t number, Address from, Timestamp from_ts, Address to,
                          Timestamp to_ts) const {
  constexpr std::string_view kFlow = R"(,"name":"flow","cat":"flow","id":)";
  begin_event(out, 's', from, from_ts);
  out.add(kFlow, number, '}');
  begin_event(out, 'f', to, to_ts);
  out.add(kFlow, number, R"(,"bp":"e"})");
}

void EventFile::end(Bytes& out) const {
  out.add("\n]", R"(,"displayTimeUnit":"ns","otherData":{"origin_ns":")", zero_.ns(), "\"}}\n");
}

}  // namespace weft::chrome
