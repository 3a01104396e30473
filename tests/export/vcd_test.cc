// Waveforms are judged by what GTKWave's own converters make of them.
#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>

#include <map>
#include <set>
#include <sstream>

#include "base/shell_words.h"
#include "base/text.h"
#include "export/perfetto_test.h"
#include "export/vcd/writer.h"
#include "support/shared_data.h"

namespace weft::test {
namespace {

/// By each signal's full name: "10=1 25=0", with buses in decimal, and without the idle start.
using Waveforms = std::map<std::string, std::string>;

Waveforms parse_dump(const std::string& text) {
  std::istringstream words(text);
  const auto next = [&] {
    std::string word;
    words >> word;
    return word;
  };
  std::vector<std::string> scopes{""};
  std::map<std::string, std::string> names;
  for (std::string word = next(); words && word != "$enddefinitions"; word = next()) {
    if (word == "$upscope") scopes.pop_back();
    if (word != "$scope" && word != "$var") continue;
    next();
    if (word == "$scope") {
      scopes.push_back(scopes.back() + next() + '.');
    } else {
      next();
      const std::string code = next();
      names[code] = scopes.back() + next();
    }
  }

  Waveforms waves;
  int64_t now = 0;
  for (std::string word = next(); words; word = next()) {
    if (word[0] == '$') continue;
    if (word[0] == '#') {
      EXPECT_GE(std::stoll(word.substr(1)), now) << "time runs backwards";
      now = std::stoll(word.substr(1));
      continue;
    }
    const bool is_scalar = word[0] != 'b' && word[0] != 'r';
    std::string value = to_lower(is_scalar ? word.substr(0, 1) : word.substr(1));
    const std::string code = is_scalar ? word.substr(1) : next();
    if (word[0] == 'b')
      value = value[0] == 'z' ? "z" : std::to_string(std::stoull(value, nullptr, 2));
    if (!names.contains(code)) continue;  // TI's own dumps have those
    std::string& wave = waves[names[code]];
    if (wave.empty() && now == 0 &&
        (value == "z" || value == "nan" || value == "x" || (is_scalar && value == "0")))
      continue;
    wave += fmt::format("{}{}={}", wave.empty() ? "" : " ", now, value);
  }
  return waves;
}

class Vcd : public ShellTest {
 protected:
  void SetUp() override { WEFT_REQUIRE(run("command -v vcd2fst").status == 0, "needs gtkwave"); }

  /// Expects GTKWave to read out.vcd in silence, and to find the signals that it has.
  Waveforms read_back() const {
    const Outcome outcome = run("vcd2fst out.vcd out.fst && fst2vcd out.fst >back.vcd");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out + outcome.err, "");
    Waveforms theirs = parse_dump(read("back.vcd"));
    for (const auto& [name, wave] : parse_dump(read("out.vcd")))
      EXPECT_TRUE(theirs.contains(name)) << name;
    return theirs;
  }

  Waveforms convert(Sketch& sketch, int frame_bits = 4) const {
    vcd::write_dump(vcd::waves_of(std::move(sketch).finish(), frame_bits),
                    File::open(path("out.vcd"), O_WRONLY | O_CREAT | O_TRUNC));
    return read_back();
  }

  Waveforms convert(const std::string& words) const {
    output_of("weft convert -o out.vcd " + words);
    return read_back();
  }
};

TEST_F(Vcd, NodesCarryTheFrameTargetsAndEventsAreBitsAndCountersReals) {
  Sketch sketch;
  Trace& rows = sketch.trace();
  const TrackId core = sketch.engine("core0");
  const FrameId frame =
      rows.frames.add({sketch.text("camera"), 21, Timestamp(0), 90, 50, FrameStatus::kMissed});
  const TaskId task = rows.tasks.add({.name = sketch.text("detect"), .frame_id = frame});
  sketch.run(task, core, 10, 50);
  sketch.slice(core, "dma", 20, 5);
  sketch.slice(sketch.main, "resize", 1, 8);
  const TrackId counter = rows.tracks.add(
      {.name = sketch.text("load"), .kind = TrackKind::kCounter, .upid = sketch.process});
  rows.counters.add({Timestamp(5), counter, 0.25});
  rows.counters.add({Timestamp(6), counter, std::numeric_limits<double>::infinity()});
  rows.counters.add({Timestamp(7), counter, int64_t{-3}});
  EXPECT_EQ(convert(sketch), (Waveforms{{"weft.frames.camera.frame", "0=5 90=z"},
                                        {"weft.frames.camera.missed", "0=1 90=0"},
                                        {"weft.npu.nodes.detect", "10=5 60=z"},
                                        {"weft.npu.targets.core0", "10=1 60=0"},
                                        {"weft.npu.events.dma", "20=1 25=0"},
                                        {"weft.app.main.resize", "1=1 9=0"},
                                        {"weft.counters.app.load", "5=0.25 7=-3"}}));
}

TEST_F(Vcd, ABusReturnsToTheRunThatIsStillOpen) {
  Sketch sketch;
  sketch.run(sketch.task("conv"), sketch.engine("a"), 0, 100);
  sketch.run(sketch.task("conv"), sketch.engine("b"), 10, 10);
  EXPECT_EQ(convert(sketch)["weft.npu.nodes.conv"], "0=0 10=1 20=0 100=z");
}

TEST_F(Vcd, NamesStayNamesAndStayApart) {
  Sketch sketch;
  int64_t ts = 0;
  for (const char* name : {"a b", "a\nb", "a_b_2", "$end", "x.y[3]", "", "<\"卷积\">", "\xff"})
    sketch.slice(sketch.main, name, ts += 10, 1);
  std::set<std::string> names;
  for (const auto& [name, wave] : convert(sketch)) names.insert(name.substr(name.rfind('.') + 1));
  EXPECT_EQ(names, (std::set<std::string>{"a_b", "a_b_2", "a_b_2_2", "_end", "x_y_3_", "unnamed",
                                          "<\"卷积\">", "\uFFFD"}));
}

TEST_F(Vcd, ABitIsHighWhileAnyOfItsSlicesIsOpen) {
  EXPECT_TRUE(rc::check([&] {
    Sketch sketch;
    sketch.slice(sketch.main, "first", -7, 1);
    std::vector<bool> is_open(130);
    for (int count = *rc::gen::inRange(1, 12); count > 0; --count) {
      const int ts = *rc::gen::inRange(1, 90);
      const int dur = *rc::gen::inRange(1, 30);
      sketch.slice(sketch.main, "work", ts - 7, dur);
      std::fill_n(is_open.begin() + ts, dur, true);
    }
    std::vector<bool> is_high(is_open.size());
    std::istringstream changes(convert(sketch)["weft.app.main.work"]);
    char equals = 0;
    for (int ts = 0, level = 0; changes >> ts >> equals >> level;)
      std::fill(is_high.begin() + ts, is_high.end(), level == 1);
    RC_ASSERT(is_high == is_open);
  }));
}

TEST_F(Vcd, AWindowStartsLateAndADeadlineMarksFrames) {
  write("in.txt",
        "weft 0.000000000 frame id=a/0 dur=1000 status=ok ;\n"
        "weft 1.000000000 frame id=a/1 dur=1000 status=ok ;\n"
        "weft 1.001000000 frame id=a/2 dur=3000 status=ok ;\n");
  EXPECT_EQ(convert("in.txt --deadline 2us")["weft.frames.a.missed"], "1001000=1 1001003=0");
  convert("in.txt --from 900ms");
  EXPECT_EQ(output_of("grep -m 1 '^#' out.vcd; grep timestart out.gtkw"),
            "#900000\n[timestart] 900000");
}

TEST_F(Vcd, AnEmptyTraceGivesADumpThatSaysSo) {
  write("empty.json", "[]");
  EXPECT_TRUE(convert("empty.json").contains("weft.the_trace_is_empty"));
}

TEST_F(Vcd, TheSaveFileNamesSignalsOfTheDumpAndSparesTheUsersOwn) {
  const std::string trace = WEFT_SOURCE_DIR "/tests/data/v1.weft";
  for (const char* bits : {"1", "63"}) {
    const Waveforms waves = convert(fmt::format("{} --frame-bits {}", shell_quote(trace), bits));
    std::istringstream shown(output_of("grep '^weft\\.' out.gtkw | sed 's/\\[62:0]$//'"));
    size_t count = 0;
    for (std::string name; std::getline(shown, name); ++count)
      EXPECT_TRUE(waves.contains(name)) << name;
    EXPECT_GT(count, 10U);
  }

  write("out.gtkw", "[*] GTKWave Analyzer\n");
  EXPECT_TRUE(contains(run("weft convert -o out.vcd " + shell_quote(trace)).err, "stays as it is"));
  EXPECT_EQ(read("out.gtkw"), "[*] GTKWave Analyzer\n");
}

// TI's buses carry the pipeline slot, which at a depth of 4 is the frame number's two low bits.
TEST_F(Vcd, EdgesAreThoseOfTisConverter) {
  WEFT_REQUIRE_SHARED_DATA();
  const std::string log = shared_data("tiovx-synthetic/pipeline");
  Waveforms ours;
  for (const auto& [name, wave] : convert("--frame-bits 2 -i " + shell_quote(log + ".bin"))) {
    if (name.starts_with("weft.TIOVX.")) ours[name.substr(name.rfind('.') + 1)] = wave;
  }
  EXPECT_EQ(ours.size(), 11U);
  EXPECT_EQ(ours, parse_dump(*read_small_file(log + ".vcd")));
  EXPECT_TRUE(contains(read("out.vcd"), "$timescale 1 us $end"));
}

TEST_F(Vcd, GtkwaveReadsTheDumpOfEverySample) {
  WEFT_REQUIRE_SHARED_DATA();
  for (const char* folder : {"traces", "tiovx-synthetic", "xrt", "xrt-synthetic"}) {
    for (const auto& entry : std::filesystem::directory_iterator(shared_data(folder))) {
      if (entry.path().extension() == ".tsv" || entry.path().extension() == ".vcd") continue;
      SCOPED_TRACE(entry.path());
      EXPECT_FALSE(convert(shell_quote(entry.path().string())).empty());
    }
  }
}

}  // namespace
}  // namespace weft::test
