// foreign_trace json|perfetto SLICES: prints a trace of the shape in uneven_shape.h, as other
// tracers write it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "uneven_shape.h"

namespace {

using protozero::pbf_writer;

constexpr int kPid = 4000;
constexpr int kThreads = uneven::kThreads.size();
constexpr uint64_t kStart = 86'400'000'000'000;
constexpr uint64_t kTurnNs = 2'000'000;
constexpr std::array<const char*, 4> kKeys{"bytes", "shape", "load", "request"};

/// Calls `visit(key, value)` for each argument, with the position of its key in kKeys.
void for_each_argument(const uneven::Slice& slice, auto visit) {
  using enum uneven::Keys;
  const uneven::Keys keys = uneven::kNames[slice.name].keys;
  if (keys != kNone && keys != kLoad) visit(0, slice.bytes);
  if (keys == kBytesAndShape || keys == kAll) visit(1, uneven::kShapes[slice.shape]);
  if (keys == kLoad || keys == kAll) visit(2, slice.load);
  if (keys == kAll) visit(3, slice.request);
}

/// Complete events, each written as it ends.
struct JsonWriter {
  std::string out = R"({"traceEvents":[)";
  std::array<std::vector<uint64_t>, kThreads> begins;

  void describe(int thread) {
    out += fmt::format(
        R"({}{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})",
        thread == 0 ? "\n" : ",\n", kPid, kPid + thread, uneven::kThreads[thread].name);
  }
  void begin(int thread, uint64_t ts, const uneven::Slice& /*slice*/) {
    begins[thread].push_back(ts);
  }
  void end(int thread, uint64_t ts, const uneven::Slice& slice) {
    const uint64_t begin = begins[thread].back();
    begins[thread].pop_back();
    const uneven::Name& name = uneven::kNames[slice.name];
    fmt::format_to(std::back_inserter(out),
                   ",\n"
                   R"({{"ph":"X","cat":"{}","name":"{}","pid":{},"tid":{},)"
                   R"("ts":{}.{:03},"dur":{}.{:03})",
                   uneven::kCategories[name.category], name.text, kPid, kPid + thread, begin / 1000,
                   begin % 1000, (ts - begin) / 1000, (ts - begin) % 1000);
    const char* before = R"(,"args":{)";
    for_each_argument(slice, [&]<typename Value>(int key, const Value& value) {
      const char* quote = std::is_same_v<Value, std::string> ? "\"" : "";
      fmt::format_to(std::back_inserter(out), R"({}"{}":{}{}{})", std::exchange(before, ","),
                     kKeys[key], quote, value, quote);
    });
    out += name.keys == uneven::Keys::kNone ? "}" : "}}";
  }
  void finish() { out += "\n]}\n"; }
};

/// As Perfetto's C++ SDK: a sequence for each thread, interned names and a delta clock. The numbers
/// are those of the fields in Perfetto's schema.
struct PerfettoWriter {
  std::string out;
  std::array<uint64_t, kThreads> latest{};

  void describe(int thread) {
    pbf_writer trace(out);
    pbf_writer packet(trace, 1);
    packet.add_uint32(10, thread + 1);
    packet.add_uint32(13, 1);
    {
      pbf_writer defaults(packet, 59);
      defaults.add_uint32(58, 64);
      pbf_writer(defaults, 11).add_uint64(11, thread + 1);
    }
    {
      pbf_writer snapshot(packet, 6);
      for (const uint32_t id : {6, 64}) {
        pbf_writer clock(snapshot, 1);
        clock.add_uint32(1, id);
        clock.add_uint64(2, latest[thread] = kStart);
        clock.add_bool(3, id == 64);
      }
    }
    {
      pbf_writer interned(packet, 12);
      for (int id = 0; const char* text : uneven::kCategories) intern(interned, 1, ++id, text);
      for (int id = 0; const auto& name : uneven::kNames) intern(interned, 2, ++id, name.text);
      for (int id = 0; const char* key : kKeys) intern(interned, 3, ++id, key);
    }
    packet.commit();
    pbf_writer second(trace, 1);
    second.add_uint32(10, thread + 1);
    pbf_writer track(second, 60);
    track.add_uint64(1, thread + 1);
    pbf_writer descriptor(track, 4);
    descriptor.add_int32(1, kPid);
    descriptor.add_int32(2, kPid + thread);
    descriptor.add_string(5, uneven::kThreads[thread].name);
  }
  void begin(int thread, uint64_t ts, const uneven::Slice& slice) {
    add_event(thread, ts, [&](pbf_writer& event) {
      event.add_uint64(3, uneven::kNames[slice.name].category + 1);
      event.add_enum(9, 1);
      event.add_uint64(10, slice.name + 1);
      for_each_argument(slice, [&](int key, const auto& value) {
        pbf_writer annotation(event, 4);
        annotation.add_uint64(1, key + 1);
        add_value(annotation, value);
      });
    });
  }
  void end(int thread, uint64_t ts, const uneven::Slice& /*slice*/) {
    add_event(thread, ts, [](pbf_writer& event) { event.add_enum(9, 2); });
  }
  void finish() {}

  static void add_value(pbf_writer& annotation, int64_t value) { annotation.add_int64(4, value); }
  static void add_value(pbf_writer& annotation, double value) { annotation.add_double(5, value); }
  static void add_value(pbf_writer& annotation, const std::string& value) {
    annotation.add_string(6, value);
  }
  static void intern(pbf_writer& interned, uint32_t table, int id, const std::string& text) {
    pbf_writer entry(interned, table);
    entry.add_uint64(1, id);
    entry.add_string(2, text);
  }
  template <typename Fill>
  void add_event(int thread, uint64_t ts, Fill fill) {
    pbf_writer trace(out);
    pbf_writer packet(trace, 1);
    packet.add_uint64(8, ts - std::exchange(latest[thread], ts));
    packet.add_uint32(13, 2);
    {
      pbf_writer event(packet, 11);
      fill(event);
    }
    packet.add_uint32(3, 1000);
    packet.add_uint32(10, thread + 1);
  }
};

/// The threads take turns, as when each fills a buffer of its own.
template <typename Writer>
void write(Writer writer, int64_t slices) {
  std::vector<uneven::Steps> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    writer.describe(thread);
    threads.emplace_back(thread, slices);
  }
  std::array<uint64_t, kThreads> now{};
  for (uint64_t until = kTurnNs; !std::ranges::all_of(threads, &uneven::Steps::is_done);
       until += kTurnNs) {
    for (int thread = 0; thread < kThreads; ++thread) {
      while (now[thread] < until && !threads[thread].is_done()) {
        const uint64_t ts = kStart + (now[thread] += threads[thread].next_pause_ns());
        threads[thread].take([&](const uneven::Slice& slice) { writer.begin(thread, ts, slice); },
                             [&](const uneven::Slice& slice) { writer.end(thread, ts, slice); });
      }
    }
    std::fwrite(writer.out.data(), 1, writer.out.size(), stdout);
    writer.out.clear();
  }
  writer.finish();
  std::fwrite(writer.out.data(), 1, writer.out.size(), stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const int64_t slices = std::atoll(argv[2]);
  if (std::string_view(argv[1]) == "json") {
    write(JsonWriter(), slices);
  } else {
    write(PerfettoWriter(), slices);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
