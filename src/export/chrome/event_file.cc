#include "export/chrome/event_file.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace weft::chrome {
namespace {

std::string literal(std::string_view text) { return nlohmann::json(text).dump(); }
std::string literal(int64_t value) { return std::to_string(value); }
/// JSON has no number for an infinity or a NaN.
std::string literal(double value) {
  return std::isfinite(value) ? nlohmann::json(value).dump() : fmt::format("\"{}\"", value);
}

std::string microseconds(Duration ns) {
  return fmt::format("{}.{:03}", ns / kMicrosecond, ns % kMicrosecond);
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

EventFile::EventFile(const Trace& trace, const File& file)
    : trace_(trace), out_(file), zero_(earliest_time(trace)) {
  out_.print("{{\"traceEvents\":[");
  // So that a made-up thread never has the id of a made-up process, and becomes its main thread.
  tids_.next += 100'000'000;
}

std::string EventFile::time(Timestamp ts) const { return microseconds(ts - zero_); }

void EventFile::begin(char phase, Address row) {
  out_.print("{}\n{{\"ph\":\"{}\",\"pid\":{}", is_empty_ ? "" : ",", phase, row.pid);
  if (row.tid != 0) out_.print(",\"tid\":{}", row.tid);
  is_empty_ = false;
}

void EventFile::add_name(std::string_view what, Address row, std::string_view name, int64_t rank) {
  begin('M', row);
  out_.print(R"(,"name":"{}_name","args":{{"name":{}}}}})", what, literal(name));
  begin('M', row);
  out_.print(R"(,"name":"{}_sort_index","args":{{"sort_index":{}}}}})", what, rank);
}

int32_t EventFile::add_process(std::string_view name, MaybeInt pid, int rank) {
  const Address row{pids_.claim(pid)};
  add_name("process", row, name, rank);
  return row.pid;
}

Address EventFile::add_thread(int32_t pid, std::string_view name, MaybeInt tid, size_t rank) {
  const Address row{pid, tids_.claim(tid)};
  add_name("thread", row, name, static_cast<int64_t>(rank));
  return row;
}

void EventFile::add_event(Address row, Timestamp ts, MaybeInt dur, std::string_view name,
                          std::string_view category, ArgSetId args, std::span<const Note> notes) {
  begin(dur ? 'X' : 'i', row);
  out_.print(R"(,"ts":{},{},"name":{})", time(ts),
             dur ? "\"dur\":" + microseconds(*dur) : R"("s":"t")", literal(name));
  if (!category.empty()) out_.print(R"(,"cat":{})", literal(category));

  bool has_args = false;
  const auto add_arg = [&](std::string_view key, const std::string& value) {
    out_.print("{}{}:{}", std::exchange(has_args, true) ? "," : R"(,"args":{)", literal(key),
               value);
  };
  for (const Arg arg : trace_.args_of(args)) {
    add_arg(trace_.strings[arg.key], std::visit(
                                         [&]<typename Value>(Value value) {
                                           if constexpr (std::is_same_v<Value, StringId>) {
                                             return literal(trace_.strings[value]);
                                           } else {
                                             return literal(value);
                                           }
                                         },
                                         arg.value));
  }
  for (const Note& note : notes)
    add_arg(note.key, std::visit([](auto value) { return literal(value); }, note.value));
  out_.print("{}", has_args ? "}}" : "}");
}

void EventFile::add_sample(int32_t pid, Timestamp ts, std::string_view name, const Number& value) {
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real))
    return;
  begin('C', {pid});
  out_.print(R"(,"ts":{},"name":{},"args":{{"value":{}}}}})", time(ts), literal(name),
             std::visit([](auto number) { return literal(number); }, value));
}

void EventFile::add_arrow(Address from, Timestamp from_ts, Address to, Timestamp to_ts) {
  ++arrows_;
  begin('s', from);
  out_.print(R"(,"ts":{},"name":"flow","cat":"flow","id":{}}})", time(from_ts), arrows_);
  begin('f', to);
  out_.print(R"(,"ts":{},"name":"flow","cat":"flow","id":{},"bp":"e"}})", time(to_ts), arrows_);
}

void EventFile::finish() {
  out_.print("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{{\"origin_ns\":\"{}\"}}}}\n",
             zero_.ns());
  out_.flush();
}

}  // namespace weft::chrome
