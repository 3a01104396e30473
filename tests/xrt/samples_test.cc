// Real and synthetic runs from ../shared/data, against every value that TRUTH.tsv has for them.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <sstream>

#include "import/load.h"
#include "import/xrt/aie/event_names.h"
#include "import/xrt/aie/frames.h"
#include "import/xrt/aie/packets.h"
#include "import/xrt/aie/timer.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

namespace aie = xrt::aie;

Trace load(const std::string& name) {
  const std::string path = shared_data(name);
  return load_trace({&path, 1}, {}, foreign_formats());
}

std::string folder_of(const std::string& name) { return name.substr(0, name.rfind('/')); }

std::string milliseconds(Duration ns) {
  return fmt::format("{}.{:06}", ns / kMillisecond, ns % kMillisecond);
}

int64_t stat(const Trace& trace, std::string_view name) {
  for (const Stat row : trace.stats.rows()) {
    if (trace.strings[row.name] == name) return row.value;
  }
  return 0;
}

struct Totals {
  int64_t count = 0;
  Duration dur = 0;
  int64_t bytes = 0;
};

Totals totals_of(const Trace& trace, std::string_view name) {
  Totals totals;
  for (const Slice slice : trace.slices.rows()) {
    if (trace.strings[slice.name] != name) continue;
    ++totals.count;
    totals.dur += slice.dur;
    for (const Arg arg : trace.args_of(slice.arg_set_id)) {
      if (trace.strings[arg.key] == "bytes") totals.bytes += std::get<int64_t>(arg.value);
    }
  }
  return totals;
}

/// Those that were kept, and those that were left out as repeats.
int64_t spans_in(const Trace& trace) {
  return static_cast<int64_t>(trace.slices.size()) + stat(trace, "xrt_transfer_repeats_call") +
         stat(trace, "xrt_transfer_in_two_layers");
}

aie::Decoded decode(const std::string& name, const aie::Source& source) {
  TraceBuilder builder;
  const auto encoding = name.ends_with(".bin") ? aie::Encoding::kRaw : aie::Encoding::kText;
  int64_t budget = 1'000'000;
  return aie::decode_frames(aie::read_packets(shared_data(name), encoding, builder).at(source),
                            budget);
}

constexpr aie::Source kCore{1, 2, aie::Module::kCore};
constexpr aie::Source kMemoryTile{1, 1, aie::Module::kMemoryTile};
constexpr std::string_view kGoldenTrace = "aie/mlir-aie-test1/trace_test1.txt";

class XrtSamples : public ShellTest {
 protected:
  const Trace& trace_of(const std::string& name) {
    auto known = traces_.find(name);
    if (known == traces_.end()) known = traces_.emplace(name, load(name)).first;
    return known->second;
  }

  /// What Weft says, in the words of TRUTH.tsv.
  std::string answer(const std::string& file, const std::string& fact) {
    if (file.starts_with("aie/")) return about_packets(file, fact);
    if (file.ends_with(".bin")) return about_timestamps(file, fact);
    if (file.ends_with("trace.csv") || file.ends_with("events.csv") ||
        file.ends_with("continuation") || fact.starts_with("event lines")) {
      return about_csv(trace_of(file), fact);
    }
    return about_run(trace_of(folder_of(file)), file, fact);
  }

  static std::string about_csv(const Trace& trace, const std::string& fact) {
    const std::string first = fact.substr(0, fact.find(' '));
    const int64_t spans = spans_in(trace);
    const auto marks = static_cast<int64_t>(trace.instants.size());
    if (fact.ends_with("three files")) return fmt::format("{} / {}", 2 * spans, spans);
    if (first == "event") {
      const int64_t open = marks + stat(trace, "begin_without_end");
      return fmt::format("{} / {} / {}", 2 * spans + marks, spans, open);
    }
    if (first == "first")
      return milliseconds(trace.start.ns()) + " / " + milliseconds(trace.end.ns());
    if (first == "marker") return milliseconds(trace.instants[InstantId(0)].ts.ns());
    if (first == "lines") return std::to_string(2 * stat(trace, "xrt_transfer_repeats_call"));
    if (first == "dependency") {
      const auto distinct = static_cast<int64_t>(trace.task_deps.size());
      return fmt::format("{} / {}", distinct + stat(trace, "xrt_dependency_repeated"), distinct);
    }
    if (first.ends_with("_BUFFER")) {
      // The samples have as many repeated reads as writes.
      const Totals kept = totals_of(trace, first == "READ_BUFFER" ? "read" : "write");
      return fmt::format("{} / {} / {}", kept.count + stat(trace, "xrt_transfer_in_two_layers") / 2,
                         kept.count, kept.bytes);
    }
    if (first == "mm2s_1") {
      const Totals runs = totals_of(trace, "mm2s");
      return fmt::format("{} / {}", runs.count, static_cast<double>(runs.dur) / kMillisecond);
    }
    const std::string name = first == "kernel" ? fact.substr(7, fact.find(' ', 7) - 7) : first;
    const Totals totals = totals_of(trace, name);
    return fact.ends_with("total ms") ? milliseconds(totals.dur) : std::to_string(totals.count);
  }

  static std::string about_run(const Trace& trace, const std::string& file,
                               const std::string& fact) {
    const auto warning_with = [&](std::string_view part) {
      const auto found = std::ranges::find_if(
          trace.warnings, [&](const std::string& text) { return text.find(part) != text.npos; });
      return found == trace.warnings.end() ? "" : *found;
    };
    if (fact == "size in bytes")
      return warning_with(file + ": the file is empty").empty() ? "" : "0";
    if (fact.starts_with("listed")) {
      const std::string text = warning_with("is missing");
      const size_t name = text.rfind('(') + 1;
      return text.substr(name, text.size() - name - 1);
    }
    const auto launches =
        std::ranges::count(trace.tasks.column<&Task::name>(), trace.strings.find("canny_top"));
    if (fact.starts_with("compute unit")) return std::to_string(launches);
    const Loss loss = trace.losses[Id<Loss>(0)];
    return fmt::format("{} / {}", launches - *loss.events, loss.reason == LossReason::kBufferFull);
  }

  std::string about_timestamps(const std::string& file, const std::string& fact) {
    if (fact.starts_with("packets")) {
      const int64_t samples = stat(trace_of(file), "xrt_aie_timer_sample");
      return fmt::format("{} / {}", (samples + 55) / 56, samples);
    }
    TraceBuilder builder;
    const aie::Timer timer = aie::Timer::read(shared_data(file), builder);
    constexpr aie::Cycle kFirst = 1'000'000;
    constexpr aie::Cycle kCycles = 30'000'000;
    const Timestamp start = timer.time_of(kFirst);
    return fmt::format("{} + (c - {}) * {:.7}", start.ns(), kFirst,
                       static_cast<double>(timer.time_of(kFirst + kCycles) - start) / kCycles);
  }

  std::string about_packets(const std::string& file, const std::string& fact) {
    const aie::Decoded decoded = decode(file, fact.starts_with("type 0") ? kCore : kMemoryTile);
    const aie::Segment& segment = decoded.segments.front();
    const std::string asked = fact.substr(fact.find(": ") + 2);
    if (asked.starts_with("slot names")) {
      std::string names;
      for (const int number : {33, 34, 37, 75, 79, 44, 45, 26}) {
        names += (names.empty() ? "" : " ") + aie::name_of({aie::Module::kCore, number}, 0);
      }
      return names;
    }
    if (asked.starts_with("begin+end")) {
      const std::vector<Edge> edges = edges_of(trace_of(file), segment.start);
      return fmt::format("{} / {}", edges.size(), std::get<0>(edges.back()));
    }
    if (asked.starts_with("INSTR_EVENT_0")) {
      std::string begins[2];
      for (const auto& [cycle, slot, phase] : edges_of(trace_of(file), segment.start)) {
        if (slot > 1 || phase != 'B') continue;
        begins[slot] += fmt::format("{}{}", begins[slot].empty() ? "" : ", ", cycle);
      }
      return fmt::format("[{}] ; [{}]", begins[0], begins[1]);
    }
    std::string counts;
    const auto add = [&](std::string_view words, int64_t value) {
      if (asked.find(words) == asked.npos) return;
      counts += fmt::format("{}{}", counts.empty() ? "" : " / ", value);
    };
    add("start timer", segment.start);
    add("start frames", std::ssize(decoded.segments));
    add("event", decoded.event_frames);
    add("repeat", decoded.repeat_frames);
    return counts;
  }

  using Edge = std::tuple<int64_t, int, char>;

  static std::vector<Edge> edges_of(const Trace& trace, int64_t start) {
    std::vector<Edge> edges;
    for (const Slice slice : trace.slices.rows()) {
      const int slot = trace.strings[slice.name].back() - '0';
      edges.emplace_back(slice.ts.ns() - start, slot, 'B');
      if (!slice.incomplete) edges.emplace_back(slice.ts.ns() + slice.dur - start, slot, 'E');
    }
    std::ranges::sort(edges);
    return edges;
  }

  std::string jq(std::string_view program, std::string_view file) const {
    return output_of(fmt::format("jq -r '{}' {}", program, shared_data(file))) + "\n";
  }

 private:
  std::map<std::string, Trace> traces_;
};

TEST_F(XrtSamples, MeetEveryValueOfTheTruthTable) {
  WEFT_REQUIRE_SHARED_DATA();
  int checked = 0;
  for (const auto& row : shared_table("TRUTH.tsv")) {
    const std::string& file = row.at("local_path");
    if (!file.starts_with("xrt") && !file.starts_with("aie/")) continue;
    const std::string& fact = row.at("fact");
    std::string value = row.at("value");
    // The total is of hardware counters, whose device trace is not among the samples.
    if (fact.starts_with("compute unit")) value.resize(value.find(' '));
    EXPECT_EQ(answer(file, fact), value) << file << ": " << fact;
    ++checked;
  }
  EXPECT_GT(checked, 200);
}

TEST_F(XrtSamples, HaveEveryEdgeOfTheGoldenFile) {
  WEFT_REQUIRE_SHARED_DATA();
  std::string edges;
  for (const auto& [cycle, slot, phase] : edges_of(load(std::string(kGoldenTrace)), 263935)) {
    edges += fmt::format("{} {} {}\n", cycle, slot, phase);
  }
  EXPECT_EQ(edges, jq(R"jq([.[] | select(.ph != "M") | [.ts, .tid, .ph]] | sort[] | join(" "))jq",
                      "aie/mlir-aie-test1/golden_json.txt"));
}

TEST_F(XrtSamples, AreHighInTheCyclesThatAnotherDecoderGives) {
  WEFT_REQUIRE_SHARED_DATA();
  for (const auto& [source, type] : {std::pair(kCore, 0), {kMemoryTile, 3}}) {
    // A line has the repeats or -1, the gap, and the mask of the slots.
    std::istringstream frames(
        jq(fmt::format(R"jq(.trace_types[{}][][] | select(.type | test("Single|Multiple|Repeat")) |
          [.repeats // -1, .cycles // 0, ([to_entries[] | select(.key | startswith("event")) |
           pow(2; .value)] | add // 0)] | join(" "))jq",
                       type),
           "aie/xdna-emu/mode0_add_one_objfifo_r0.expected.json"));
    std::map<int64_t, int> expected;
    int64_t now = 0;
    for (int repeats, gap, mask, last_gap = 0, last_mask = 0; frames >> repeats >> gap >> mask;) {
      if (repeats < 0) std::tie(last_gap, last_mask, repeats) = std::tuple(gap, mask, 1);
      while (repeats-- > 0) expected[now += last_gap + 1] = last_mask;
    }
    const aie::Segment segment =
        decode("aie/xdna-emu/mode0_add_one_objfifo_r0.bin", source).segments.at(0);
    std::map<int64_t, int> found;
    for (const aie::Pulse& pulse : segment.pulses) {
      for (aie::Cycle c = pulse.begin; c < pulse.end; ++c)
        found[c - segment.start] |= 1 << pulse.slot;
    }
    EXPECT_GT(found.size(), 100U);
    EXPECT_TRUE(found == expected) << "packet type " << type;
  }
}

TEST_F(XrtSamples, HaveTheAddressesThatAnotherDecoderGives) {
  WEFT_REQUIRE_SHARED_DATA();
  std::string visits;
  for (const aie::Segment& segment : decode("aie/xdna-emu/mode1_mixed_r0.bin", kCore).segments) {
    for (const aie::Visit& visit : segment.visits) {
      visits += fmt::format("{} {}\n", visit.slots, visit.address);
    }
  }
  EXPECT_EQ(visits, jq(R"jq(.[] | select(.type == "EventPC") | "\(.event_bits) \(.pc)")jq",
                       "aie/xdna-emu/mode1_mixed_r0_core_expected.json"));
}

TEST_F(XrtSamples, CountWhatTwoFilesHaveOnce) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::string folder = shared_data("xrt/u55c-2022.1-opencl-hal");
  EXPECT_EQ(query("select name, count(*), sum(extract_arg(arg_set_id, 'bytes')), count(submit_ts), "
                  "count(frame_id) from task group by 1",
                  folder),
            "alveo_hls4ml,1000,,1000,1000\nread,1000,32768000,1000,1000\n"
            "write,1000,1048576000,1000,1000");
  EXPECT_EQ(query("select kind, culprit from cause where rank = 1 and frame_id = (select id from "
                  "frame order by dur desc limit 1)",
                  folder),
            "transfer,read");
}

}  // namespace
}  // namespace weft::test
