// What earlier versions wrote is read whole, and what later ones may add is skipped.
#include <fcntl.h>

#include "capture/files/block_writer.h"
#include "capture/source_stream.h"
#include "import/blocks.h"
#include "support/tour.h"

namespace weft::test {
namespace {

using namespace format;
using Compatibility = TourTest;

#define SAMPLES WEFT_SOURCE_DIR "/tests/data"

TEST_F(Compatibility, FileVersion1) { expect_tour(SAMPLES "/v1.weft"); }

TEST_F(Compatibility, BufferVersion1) {
  output_of("weft record -- sh -ec 'cd $WEFT_CAPTURE; zcat " SAMPLES
            "/v1.buffer.gz >new; mv new 1-1.buffer'");
  expect_tour("trace.weft");
}

TEST_F(Compatibility, BufferVersion1AsAFile) {
  output_of("zcat " SAMPLES "/v1.buffer.gz >buffer");
  EXPECT_EQ(query("select count(*), (select count(*) from frame) from task", "buffer"),
            query("select count(*), (select count(*) from frame) from task", SAMPLES "/v1.weft"));
}

TEST_F(Compatibility, FileAndBufferVersion2) {
  output_of("zcat " SAMPLES "/v2.buffer.gz >buffer");
  for (const char* sample : {SAMPLES "/v2.weft", "buffer"}) {
    EXPECT_EQ(query("select count(*) from slice join track t on t.id = track_id where slice.name = "
                    "'work' group by upid order by 1",
                    sample),
              "2\n2\n3");
    EXPECT_EQ(query("select count(*) from stats", sample), "0");
  }
  EXPECT_EQ(query("select count(*), sum(submit_ts < start_ts and finish_ts < done_ts), (select "
                  "reason from loss) from task",
                  SAMPLES "/v2.weft"),
            "80,80,not_reported");
}

TEST_F(Compatibility, TheSameRecordingTwiceIsReadOnce) {
  output_of("cat " SAMPLES "/v1.weft " SAMPLES "/v1.weft >twice.weft");
  expect_tour("twice.weft " SAMPLES "/v1.weft");
}

TEST_F(Compatibility, TwoRecordingsShareATimeline) {
  output_of(
      "weft record -o a.weft -- tour; weft record -o b.weft -- tour; cat a.weft b.weft "
      ">joined.weft");
  for (const char* inputs : {"b.weft a.weft", "joined.weft"}) {
    EXPECT_EQ(
        query("select count(*), count(distinct upid), count(distinct frame_id) from task", inputs),
        "8,2,4");
  }
}

TEST_F(Compatibility, ANewerVersionIsNamedAsSuch) {
  FileBlock block = blocks_of(read_small_file(SAMPLES "/v1.weft").value()).front();
  block.header.version = 3;
  write("new.weft", block.bytes());
  EXPECT_EQ(run("weft query new.weft -e 'select 1'").err,
            "weft: new.weft has format version 3, and this Weft reads up to 2; use a newer one\n");
}

TEST_F(Compatibility, UnknownRecordsFieldsAndBlocksAreSkipped) {
  const auto head = [](auto type, uint8_t words, uint16_t id, uint32_t ticks) {
    return Head{static_cast<RecordType>(type), words, id, ticks}.pack();
  };
  {
    const File file = File::open(path("made.weft"), O_WRONLY | O_CREAT);
    BlockWriter writer(file);
    SourceStream stream(writer, 1);
    Draft name(RecordType::kEventName, 1);
    name.payload().text("category").text("known").text("ikey").text("").word(99);
    stream.add_note(name);
    stream.add_note(std::vector<Word>{head(250, 2, 0, 0), 1, 2,
                                      head(RecordType::kCaptureEnd, 2, 0, 0), 500, 99});
    stream.flush();

    const ChunkHeader header{.words = 9,
                             .header_words = kChunkHeaderWords + 1,
                             .flags = kSealed | 0x8000,
                             .clock = kTraceClock,
                             .begin_ticks = 100,
                             .end_ticks = 400};
    std::vector<Word> chunk(kChunkHeaderWords);
    std::memcpy(chunk.data(), &header, sizeof header);
    chunk.insert(chunk.end(), {99, head(RecordType::kBegin, 2, 1, 100), 7, 99, head(120, 2, 0, 200),
                               head(RecordType::kEnd, 0, 0, 0), 99, head(9, 0, 0, 0),
                               head(RecordType::kEnd, 1, 0, 300), 99});
    writer.add(writer.encode_chunks(1, chunk));
  }
  FileBlock later = blocks_of(read("made.weft")).back();
  later.header.kind = static_cast<BlockKind>(77);
  ++later.header.number;
  write("trace.weft", read("made.weft") + later.bytes());

  EXPECT_EQ(query("select ts, dur, name, int_value from slice join args using (arg_set_id)"),
            "100,200,known,7");
  EXPECT_EQ(query("select * from stats"), "block_unknown,1\nrecord_unknown,3");
}

}  // namespace
}  // namespace weft::test
