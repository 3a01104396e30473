// What the decoder makes of records, wherever chunks and batches happen to end.
#include <fmt/core.h>

#include <random>

#include "import/made_recording.h"
#include "import/weft/chunk_cursor.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Decoder : public ShellTest {
 protected:
  using enum format::RecordType;

  Decoder() { made.note(kThread.source, kEventName, kStep, {}, {"t", "step", "in", "sword"}); }

  void add(uint64_t ns, format::RecordType type, const MadeRecording::Words& words = {}) {
    made.add(kThread, ns, type, 0, words);
  }
  void begin_step(uint64_t ns, uint64_t number = 0, const char* word = "") {
    made.add(kThread, ns, kBegin, kStep, MadeRecording::payload({number}, {word}));
  }
  void finish(uint64_t ns) {
    made.seal(kThread, ns);
    made.finish(ns);
  }
  std::string repairs() const { return query("select name, value from stats order by name"); }

  static constexpr MadeRecording::Writer kThread{};
  static constexpr uint16_t kStep = 1;
  MadeRecording made{path("trace.weft")};
};

TEST_F(Decoder, TiesRiseAcrossChunksAndKeepTheirArguments) {
  begin_step(100, 1, "a");
  begin_step(100, 2, "b");
  made.seal(kThread, 100);
  made.add_still_open(kThread, 100, kStep);
  made.add_still_open(kThread, 100, kStep);
  begin_step(100, 3, "c");
  for (int depth = 0; depth < 3; ++depth) add(100, kEnd);
  finish(200);
  EXPECT_EQ(query("select ts, dur, depth, max(int_value) || max(string_value) from slice "
                  "join args using (arg_set_id) group by id"),
            "100,5,0,1a\n101,3,1,2b\n102,1,2,3c");
  EXPECT_EQ(repairs(), "");
}

TEST_F(Decoder, SlicesAndOtherScopesEndInTheirOrder) {
  made.note(kThread.source, kStreamName, 0, {9}, {"camera"});
  add(10, kFrameBegin, {1, 9, 7, 0});
  begin_step(20);
  add(30, kFrameScope, {1});
  begin_step(40);
  made.add(kThread, 45, kEventName, 0, MadeRecording::payload({}, {"t", "inline"}));
  add(45, kBegin);
  begin_step(46);
  for (const auto& [ns, type] :
       {std::pair{47, kAbandon}, {48, kEnd}, {50, kEnd}, {60, kEnd}, {70, kEnd}})
    add(ns, type);
  add(80, kFrameEnd, {1});
  finish(100);
  EXPECT_EQ(query("select name, ts, dur, depth, frame_id, incomplete from slice"),
            "step,20,50,0,,0\nstep,40,10,1,0,0\ninline,45,3,2,0,0\nstep,46,1,3,0,1");
  EXPECT_EQ(query("select ts, dur from frame_scope"), "30,30");
}

TEST_F(Decoder, TimesOutOfPlaceAreMoved) {
  begin_step(5000);
  add(1000, kEnd);
  begin_step(6000);
  add(3'000'000'000, kEnd);
  finish(7000);
  EXPECT_EQ(query("select ts, dur from slice"), "5000,1\n6000,1000");
  EXPECT_EQ(repairs(), "time_beyond_chunk,1\ntime_ran_backwards,1");
}

TEST_F(Decoder, AShortRecordAndAnUnknownNameKeepTheirSlices) {
  made.add(kThread, 10, kBegin, kStep, {5});
  add(20, kEnd);
  for (const uint64_t ns : {30, 50}) {
    made.add(kThread, ns, kBegin, 12);
    add(ns + 10, kEnd);
  }
  finish(100);
  EXPECT_EQ(query("select name, dur from slice"), "step,10\nevent 12,10\nevent 12,10");
  EXPECT_EQ(query("select key, int_value from args"), "n,5");
  EXPECT_EQ(repairs(), "name_missing,1\nrecord_malformed,1");
}

TEST_F(Decoder, FramesThatAreAmissAreCounted) {
  made.note(kThread.source, kStreamName, 0, {9}, {"camera"});
  add(10, kFrameBegin, {1, 9, 7, 0});
  add(20, kFrameEnd, {1});
  add(30, kFrameEnd, {1});
  add(40, kFrameEnd, {2});
  add(50, kFrameBeginAt, {3, 9, 8, 0, 2'000'000'000});
  finish(100);
  EXPECT_EQ(query("select number, ts, dur from frame"), "7,10,10\n8,2000000000,");
  EXPECT_EQ(repairs(), "frame_begin_missing,1\nframe_begins_in_future,1\nframe_ended_twice,1");
}

TEST_F(Decoder, TasksThatAreAmissAreCounted) {
  made.note(kThread.source, kDeviceName, 0, {8}, {"npu"});
  made.note(kThread.source, kEngineName, 0, {9, 8}, {"core"});
  add(10, kTaskCreate, MadeRecording::payload({1}, {"task"}));
  for (const uint64_t ns : {11, 12})
    made.add(kThread, ns, kTaskArgs, kStep, MadeRecording::payload({1, ns}, {""}));
  add(13, kTaskDepend, {1, 2});
  add(20, kTaskFinish, {1, 9});
  add(30, kTaskStart, {1, 9});
  add(45, kTaskDone, {1});
  finish(100);
  EXPECT_EQ(query("select ts, dur, incomplete from task_run"), "30,15,1");
  EXPECT_EQ(query("select int_value from task join args using (arg_set_id) where key = 'n'"), "12");
  EXPECT_EQ(repairs(),
            "task_args_replaced,1\ntask_finish_without_start,1\ntask_missing,1\n"
            "task_start_without_finish,1");
}

TEST_F(Decoder, BytesThatAreNoBlockAreCounted) {
  finish(100);
  write("trace.weft", read("trace.weft") + "stray");
  EXPECT_EQ(repairs(), "bytes_unreadable,5");
}

using ManyBatches = ShellTest;

TEST_F(ManyBatches, GiveTheSameWithAnyNumberOfThreads) {
  output_of("weft record --buffer 64M -- sh -c 'scenario flood 3 30000 & scenario relay; wait'");
  const auto digest = [&](int threads) {
    return output_of(fmt::format(
        "WEFT_THREADS={} weft query trace.weft --csv -e 'select * from slice; select * from args; "
        "select * from instant; select * from frame; select * from task' | cksum",
        threads));
  };
  EXPECT_EQ(query("select count(*), sum(depth) from slice"), "680000,90000");
  const std::string alone = digest(1);
  EXPECT_EQ(digest(2), alone);
  EXPECT_EQ(digest(7), alone);
}

TEST(ChunkCursor, ReadsFromPlanesWhatWentIntoThem) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<format::Word> chunks;
    std::vector<format::Word> written;
    for (uint64_t count = 1 + random() % 3; count > 0; --count) {
      const size_t first = chunks.size();
      format::ChunkHeader header{.header_words = static_cast<uint16_t>(11 + random() % 2),
                                 .begin_ticks = random()};
      chunks.resize(first + header.header_words);
      for (uint64_t records = random() % 20; records > 0; --records) {
        format::Head head = format::Head::unpack(random());
        head.words %= 3;
        const size_t start = chunks.size();
        chunks.push_back(head.pack());
        for (int word = 0; word < head.words; ++word) chunks.push_back(random());
        if (head.type == format::RecordType::kEpoch) continue;
        std::ranges::copy(std::span(chunks).subspan(start), std::back_inserter(written));
      }
      header.words = static_cast<uint32_t>(chunks.size() - first - header.header_words);
      std::memcpy(&chunks[first], &header, sizeof header);
    }
    std::vector<format::Word> scratch(2 * chunks.size());
    std::vector<format::Word> planes(chunks.size() + 1);
    format::to_planes(chunks.data(), chunks.size(), scratch.data(), planes.data());

    std::vector<format::Word> found;
    ChunkCursor cursor(planes);
    for (format::ChunkHeader header{}; cursor.next_chunk(header);) {
      for (Record record; cursor.next(record);) {
        found.push_back(record.head.pack());
        while (!record.payload.at_end()) found.push_back(record.word());
      }
    }
    ASSERT_EQ(found, written) << round;
    ASSERT_EQ(cursor.take_malformed(), 0);
  }
}

}  // namespace
}  // namespace weft::test
