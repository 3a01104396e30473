// foreign_trace json|perfetto SLICES: prints a trace as other tracers write it. Four threads take
// turns; each has trees of ten slices, with 200 names, irregular times and an argument on the root.
#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <string_view>
#include <utility>

namespace {

using protozero::pbf_writer;

constexpr int kPid = 4000;
constexpr int kThreads = 4;
constexpr int kNames = 200;
constexpr int kTreeSlices = 10;
constexpr int kTreesPerTurn = 50;
constexpr uint64_t kStart = 86'400'000'000'000;

struct Span {
  int thread = 0;
  int name = 0;
  uint64_t begin = 0;
  int64_t argument = -1;  // none if negative
};

std::string name_of(int name) { return fmt::format("operator_{}", name); }

/// Complete events, each written as it ends.
struct JsonWriter {
  std::string out = R"({"traceEvents":[)";

  void describe(int thread) {
    out += fmt::format(
        R"({}{{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"worker"}}}})",
        thread == 0 ? "\n" : ",\n", kPid, kPid + thread);
  }
  void begin(const Span& /*span*/) {}
  void end(const Span& span, uint64_t ts) {
    const uint64_t dur = ts - span.begin;
    fmt::format_to(std::back_inserter(out),
                   ",\n"
                   R"({{"ph":"X","cat":"dnn","name":"operator_{}","pid":{},"tid":{},)"
                   R"("ts":{}.{:03},"dur":{}.{:03})",
                   span.name, kPid, kPid + span.thread, span.begin / 1000, span.begin % 1000,
                   dur / 1000, dur % 1000);
    out += span.argument < 0 ? "}" : fmt::format(R"(,"args":{{"frame":{}}}}})", span.argument);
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
      intern(interned, 1, 1, "dnn");
      intern(interned, 3, 1, "frame");
      for (int name = 0; name < kNames; ++name) intern(interned, 2, name + 1, name_of(name));
    }
    packet.commit();
    pbf_writer second(trace, 1);
    second.add_uint32(10, thread + 1);
    pbf_writer track(second, 60);
    track.add_uint64(1, thread + 1);
    pbf_writer descriptor(track, 4);
    descriptor.add_int32(1, kPid);
    descriptor.add_int32(2, kPid + thread);
    descriptor.add_string(5, "worker");
  }
  void begin(const Span& span) {
    add_event(span.thread, span.begin, [&](pbf_writer& event) {
      event.add_uint64(3, 1);
      event.add_enum(9, 1);
      event.add_uint64(10, span.name + 1);
      if (span.argument < 0) return;
      pbf_writer annotation(event, 4);
      annotation.add_uint64(1, 1);
      annotation.add_int64(4, span.argument);
    });
  }
  void end(const Span& span, uint64_t ts) {
    add_event(span.thread, ts, [](pbf_writer& event) { event.add_enum(9, 2); });
  }
  void finish() {}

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

template <typename Writer>
void write(Writer writer, int64_t slices) {
  std::minstd_rand random(1);
  std::array<uint64_t, kThreads> now{};
  for (int thread = 0; thread < kThreads; ++thread) writer.describe(thread);
  for (int64_t tree = 0; tree < slices / kTreeSlices; ++tree) {
    const int thread = static_cast<int>(tree / kTreesPerTurn % kThreads);
    const auto tick = [&] { return kStart + (now[thread] += 50 + random() % 5000); };
    const auto scope = [&](int64_t argument, auto body) {
      const Span span{thread, static_cast<int>(random() % kNames), tick(), argument};
      writer.begin(span);
      body();
      writer.end(span, tick());
    };
    const auto leaf = [&] { scope(-1, [] {}); };
    const auto branch = [&] { scope(-1, [&] { leaf(), leaf(); }); };
    scope(tree, [&] { branch(), branch(), branch(); });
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
