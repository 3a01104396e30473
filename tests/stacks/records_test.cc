// From the writer to the tables, with stacks that are made up.
#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>

#include "capture/files/block_writer.h"
#include "capture/stacks/waits.h"
#include "capture/system/system_source.h"
#include "format/stacks.h"
#include "import/load.h"
#include "support/shell.h"

namespace weft::test {
namespace {

using format::RecordType;
using format::Word;
using stacks::Place;
using stacks::Stack;

/// Above any real id, so that /proc has nothing to say.
constexpr uint32_t kTid = 5'000'000;

Timestamp at_ms(int64_t ms) { return Timestamp(ms * kMillisecond); }

std::shared_ptr<Place> place(const std::string& function, uint64_t address) {
  static const auto binary =
      std::make_shared<stacks::NamedBinary>(stacks::NamedBinary{"/app", "ab"});
  return std::make_shared<Place>(Place{binary, address, {{function, "app.c", 7}}});
}

Stack stack_in(const std::string& function) { return {{place(function, 1)}, true}; }

/// Notes the most that any source has defined.
struct CountingWriter : BlockWriter {
  using BlockWriter::BlockWriter;
  void keep_definition(uint32_t source, std::span<const Word> note) override {
    most_bytes = std::max(most_bytes, bytes[source] += note.size_bytes());
  }
  std::map<uint32_t, size_t> bytes;
  size_t most_bytes = 0;
};

struct StackFile {
  explicit StackFile(const std::string& path)
      : file(File::open(path, O_WRONLY | O_CREAT | O_TRUNC)) {}

  File file;
  CountingWriter blocks{file};
  uint32_t streams = 0;
  SystemSources wanted = SystemSources::none();
  SystemContext context{.wanted = wanted, .open_stream = [this] {
                          return std::make_unique<SourceStream>(blocks, ++streams);
                        }};
  stacks::StackWriter writer{context, at_ms(1)};
  stacks::Waits waits{writer};
};

class StackRecords : public ShellTest {
 protected:
  std::string waits() {
    out.writer.events().flush();
    return query(
        "select ts / 1000000, dur / 1000000, function from stack_sample "
        "join callsite c on c.id = callsite_id order by ts");
  }
  std::string stat(const std::string& name) {
    return query(fmt::format("select value from stats where name = '{}'", name));
  }
  void add_raw(RecordType type, std::vector<Word> payload) {
    out.writer.events().chunks().add(type, 0, payload);
  }

  StackFile out{path("trace.weft")};
};

TEST_F(StackRecords, EachStackComesBackAndEachCallsiteOnce) {
  EXPECT_TRUE(rc::check([&] {
    const auto written = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::vector<int>>>(
        rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 4)))));
    StackFile made(path("made.weft"));
    std::set<std::vector<int>> paths;
    int64_t time = 1;
    for (const std::vector<int>& numbers : written) {
      Stack stack{.is_complete = numbers.size() % 2 == 0};
      for (auto number = numbers.begin(); number != numbers.end(); ++number) {
        stack.places.push_back(place(std::to_string(*number), static_cast<uint64_t>(*number)));
        paths.emplace(number, numbers.end());
      }
      made.writer.add_sample(kTid, 1, at_ms(++time), kMillisecond, stack);
    }
    made.writer.events().flush();

    const Trace trace = load_trace(std::array{path("made.weft")});
    std::vector<std::vector<int>> read;
    for (const StackSample sample : trace.stack_samples.rows()) {
      std::vector<int>& numbers = read.emplace_back();
      for (CallsiteId id = sample.callsite_id; id; id = trace.callsites[id].parent_id) {
        const Callsite row = trace.callsites[id];
        RC_ASSERT(!row.parent_id || row.parent_id.index() < id.index());
        numbers.push_back(std::stoi(std::string(trace.strings[row.function])));
      }
      RC_ASSERT(sample.incomplete == (numbers.size() % 2 != 0));
    }
    RC_ASSERT(read == written);
    RC_ASSERT(trace.callsites.size() == paths.size());
    RC_ASSERT(trace.binaries.size() == 1U);
  }));
}

TEST_F(StackRecords, DefinitionsStayBoundedAndAWaitOutlastsThem) {
  const auto outer = place("outer", 0);
  out.waits.begin(kTid + 1, at_ms(1), {{outer}, true});
  for (int count = 1; count <= 30'000; ++count) {
    const auto inner = place(fmt::format("f{}", count), static_cast<uint64_t>(count));
    out.writer.add_sample(kTid, 0, at_ms(count), kMillisecond, {{inner, outer}, true});
  }
  out.waits.end(kTid + 1, at_ms(30'001));
  out.writer.events().flush();
  EXPECT_LT(out.blocks.most_bytes, 520 * kKiB);
  EXPECT_EQ(query("select count(*), count(distinct utid), count(distinct parent_id) from "
                  "stack_sample join callsite c on c.id = callsite_id "
                  "where function = 'f' || (ts / 1000000)"),
            "30000,1,1");
  EXPECT_EQ(query("select dur, function from stack_sample join callsite c on c.id = callsite_id "
                  "where kind = 'blocked'"),
            "30000000000,outer");
}

TEST_F(StackRecords, EachWaitGetsTheStackOfItsOwnSwitch) {
  for (const int ms : {10, 20, 30})
    out.waits.offer_stack(kTid, at_ms(ms) - 1, stack_in(fmt::format("at{}", ms)));
  out.waits.leave_cpu(kTid, at_ms(10), false);
  out.waits.end(kTid, at_ms(15));
  out.waits.leave_cpu(kTid, at_ms(20), true);
  out.waits.end(kTid, at_ms(25));
  out.waits.leave_cpu(kTid, at_ms(30), false);
  out.waits.end(kTid, at_ms(30) + 50 * kMicrosecond);
  // The kernel had no room for the stack of this one.
  out.waits.leave_cpu(kTid, at_ms(40), false);
  EXPECT_TRUE(out.waits.lacks_stack(kTid));
  out.waits.end(kTid, at_ms(70));
  EXPECT_EQ(waits(), "10,5,at10");
  EXPECT_EQ(stat("samples_lost"), "1");
}

TEST_F(StackRecords, AWaitThatGoesOnIsInTheFileAndHasOneRow) {
  out.waits.begin(kTid, at_ms(10), stack_in("hang"));
  out.waits.write_unended(at_ms(1010));
  EXPECT_EQ(waits(), "10,1000,hang");
  out.waits.write_unended(at_ms(2010));
  out.waits.write_unended(at_ms(3010));
  EXPECT_EQ(waits(), "10,2000,hang");
  out.waits.end_all(at_ms(3510));
  EXPECT_EQ(waits(), "10,3500,hang");
}

TEST_F(StackRecords, TheSchedulerTellsAWaitsTimesAndWhoseItWas) {
  KernelWriter kernel(out.context, format::SystemScope::kAllThreads, at_ms(1));
  const auto change = [&](int ms, char state, uint32_t next) {
    kernel.begin_event(0, at_ms(ms));
    kernel.add_switch(state, next, 120);
  };
  kernel.threads()[kTid].pid = kTid;
  change(5, 'R', kTid);
  change(10, 'S', 0);
  change(40, 'R', kTid);
  change(50, 'X', 0);
  // Its id goes to another.
  kernel.begin_event(0, at_ms(60));
  kernel.add_fork(kTid, kTid + 1, true);
  change(61, 'R', kTid);
  change(70, 'D', 0);
  change(90, 'R', kTid);
  kernel.flush();
  out.writer.add_wait(kTid, at_ms(22), at_ms(35), stack_in("first"));
  out.writer.add_wait(kTid, at_ms(45), at_ms(45), stack_in("awake"));
  out.writer.add_wait(kTid, at_ms(80), at_ms(80), stack_in("second"));
  EXPECT_EQ(waits(), "10,30,first\n70,20,second");
  EXPECT_EQ(query("select count(distinct utid) from stack_sample"), "2");
}

TEST_F(StackRecords, AStackEndsAtAPlaceWhoseNoteIsGone) {
  out.writer.add_sample(kTid, 0, at_ms(2), 1, stack_in("known"));
  add_raw(RecordType::kSample,
          {std::bit_cast<Word>(format::StackHead{kTid, 3}), 1, 1 | Word{99} << 32, 1});
  out.writer.events().flush();
  EXPECT_EQ(query("select callsite_id, incomplete from stack_sample"), "0,0\n0,1");
  EXPECT_EQ(stat("name_missing"), "1");
}

TEST_F(StackRecords, HostileRecordsMakeFewRows) {
  const auto nested = place("nested", 1);
  nested->locations.resize(1000, {"nested"});
  out.writer.add_sample(kTid, 0, at_ms(2), 1, {std::vector(256, nested), true});
  add_raw(RecordType::kSample, {std::bit_cast<Word>(format::StackHead{kTid, UINT16_MAX}), 1, 1});
  add_raw(RecordType::kBlocked, {std::bit_cast<Word>(format::StackHead{0, 1}), ~Word{0}, 0, 1});
  add_raw(RecordType::kSample, {});
  out.writer.events().flush();
  EXPECT_EQ(query("select count(*), incomplete, (select count(*) from callsite) from stack_sample"),
            "1,1,952");
  EXPECT_EQ(stat("record_malformed"), "3");
}

}  // namespace
}  // namespace weft::test
