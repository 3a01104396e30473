#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "capture/files/block_writer.h"
#include "import/blocks.h"
#include "import/load.h"
#include "import/weft/block_file.h"
#include "support/shell.h"

namespace weft::test {
namespace {

class Damage : public ShellTest {
 protected:
  void record() {
    output_of("weft record -- scenario paced 60000");
    file = read("trace.weft");
    blocks = blocks_of(file);
  }

  Trace load(const std::string& bytes) const {
    write("x.weft", bytes);
    const std::string name = path("x.weft");
    return load_trace({&name, 1});
  }

  static size_t steps(const Trace& trace) { return trace.args.size(); }

  /// How many steps a block holds.
  size_t steps_in(const FileBlock& chosen) const {
    std::string bytes;
    for (const FileBlock& block : blocks) {
      if (block.header.kind == format::BlockKind::kNotes || &block == &chosen) {
        bytes += block.bytes();
      }
    }
    return steps(load(bytes));
  }

  std::string file;
  std::vector<FileBlock> blocks;
};

TEST_F(Damage, EmptyAndForeignFiles) {
  write("empty.weft", "");
  write("notes.txt", "Not a trace.\n");
  for (const auto& [name, message] : {std::pair{"empty.weft", "empty.weft is empty"},
                                      {"notes.txt", "notes.txt is not a Weft recording"},
                                      {"gone.weft", "cannot open gone.weft: No such file"},
                                      {".", ". is a folder"}}) {
    for (const char* command : {"summary", "query -e 'select 1'", "convert -o out.pftrace"}) {
      const Outcome outcome = run(fmt::format("weft {} {}", command, name));
      EXPECT_EQ(outcome.status, 1);
      EXPECT_TRUE(contains(outcome.err, message));
      EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
    }
  }
}

TEST_F(Damage, ACutFileGivesEveryWholeBlock) {
  record();
  size_t expected = 0;
  for (const FileBlock& block : blocks) {
    for (const size_t extra :
         {size_t{0}, size_t{30}, sizeof block.header + block.payload.size() - 1}) {
      if (block.offset == 0) {
        EXPECT_THROW(load(file.substr(0, extra)), Error);
        continue;
      }
      const Trace trace = load(file.substr(0, block.offset + extra));
      EXPECT_EQ(steps(trace), expected);
      EXPECT_TRUE(contains(trace.warnings.at(0), "x.weft is cut short"));
      EXPECT_EQ(trace.losses.rows().back().reason, LossReason::kCut);
    }
    expected += steps_in(block);
  }
  EXPECT_EQ(expected, 60000);
}

TEST_F(Damage, AFaultCostsOnlyItsBlock) {
  record();
  for (const FileBlock& block : blocks) {
    const size_t expected = 60000 - steps_in(block);
    const size_t middle = block.offset + sizeof block.header + block.payload.size() / 2;
    std::vector<std::string> variants(5, file);
    variants[0][block.offset] ^= 1;
    variants[1][block.offset + 25] ^= 0x40;
    variants[2][middle] ^= 1;
    variants[3].erase(middle, block.payload.size() / 2);
    variants[4].insert(middle, 5000, '\x89');
    for (const std::string& variant : variants) {
      const Trace trace = load(variant);
      EXPECT_EQ(steps(trace), expected)
          << "block " << block.header.number << ", variant " << &variant - variants.data();
      EXPECT_TRUE(contains(trace.warnings.at(0),
                           &block == &blocks.back() ? "x.weft is " : "x.weft is damaged at byte"));
      ASSERT_FALSE(trace.losses.empty());
      // The scope around the gap is still one slice, with its name.
      EXPECT_EQ(std::ranges::count(trace.slices.column<&Slice::name>(), trace.strings.find("main")),
                1);
    }
  }
}

TEST_F(Damage, TheLossCoversTheMissingEvents) {
  record();
  const Trace whole = load(file);
  const auto chunks = [](const FileBlock& block) {
    return block.header.kind == format::BlockKind::kChunks;
  };
  const auto second =
      std::find_if(std::next(std::ranges::find_if(blocks, chunks)), blocks.end(), chunks);
  const Trace trace = load(file.erase(second->offset, second->bytes().size()));
  ASSERT_EQ(trace.losses.size(), 2);
  for (const Timestamp ts : whole.slices.column<&Slice::ts>()) {
    if (std::ranges::binary_search(trace.slices.column<&Slice::ts>(), ts)) continue;
    for (const Loss loss : trace.losses.rows()) {
      ASSERT_TRUE(loss.ts <= ts && ts <= loss.ts + loss.dur);
    }
  }
}

TEST_F(Damage, TheLossOfACutFileCoversEveryThreadsMissingEvents) {
  for (const char* mode : {"stream", "fill"}) {
    output_of(
        fmt::format("weft record --mode {} -- sh -ec 'scenario paced 150 10000 1 & scenario relay; "
                    "sleep 1.1; scenario relay; wait $!'",
                    mode));
    const Trace whole = load(read("trace.weft"));
    const Trace trace = load(read("trace.weft").substr(0, read("trace.weft").size() * 3 / 4));
    ASSERT_EQ(trace.losses.size(), 1);
    const Timestamp cut = trace.losses.rows().front().ts;
    const auto count_before = [](const Trace& some, Timestamp end) {
      return std::ranges::count_if(some.slices.column<&Slice::ts>(),
                                   [&](Timestamp ts) { return ts < end; });
    };
    // The two fits of the clock differ a little.
    EXPECT_GE(count_before(trace, cut), count_before(whole, cut - kMillisecond)) << mode;
    EXPECT_LT(trace.slices.size(), whole.slices.size()) << mode;
  }
}

// Checksums stop accidents. What gets past them must not crash the reader, or break its tables.
TEST_F(Damage, AnyRecordsWithGoodChecksumsAreSurvived) {
  const File sample = File::open(WEFT_SOURCE_DIR "/tests/data/v1.weft", O_RDONLY);
  std::mt19937_64 random(1);
  BlockDecoder decoder;
  for (int round = 0; round < 1500; ++round) {
    const std::string name = path("x.weft");
    const File out = File::open(name, O_WRONLY | O_CREAT | O_TRUNC);
    BlockWriter writer(out);
    for (const Block& block : list_blocks(sample).blocks) {
      const auto bytes = decoder.decode(block).value();
      std::vector<format::Word> words(bytes.size() / sizeof(format::Word));
      std::memcpy(words.data(), bytes.data(), bytes.size());
      const bool chunks = block.header.kind == format::BlockKind::kChunks;
      for (uint64_t faults = random() % (chunks ? 8 : 2); faults > 0; --faults) {
        // The sample's one chunk keeps its length, which the writer relies on.
        format::Word& word = words[1 + random() % (words.size() - 1)];
        const format::Word choices[] = {0,
                                        UINT64_MAX,
                                        uint64_t{1} << 63,
                                        random(),
                                        word ^ uint64_t{1} << random() % 64,
                                        words[random() % words.size()]};
        word = choices[random() % std::size(choices)];
      }
      writer.add(chunks ? writer.encode_chunks(block.header.source, words)
                        : writer.encode_notes(block.header.source, words));
    }
    const Trace trace = load_trace({&name, 1});
    ASSERT_TRUE(std::ranges::is_sorted(trace.slices.column<&Slice::ts>())) << round;
    for (const Slice slice : trace.slices.rows()) {
      ASSERT_TRUE(slice.dur >= 0 && slice.track_id) << round;
    }
  }
}

}  // namespace
}  // namespace weft::test
