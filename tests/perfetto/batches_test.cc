// Files of many batches, which are decoded on several cores.
#include "perfetto/packets.h"

namespace weft::test::pf {
namespace {

constexpr int kRounds = 6000;

/// Two writers with delta clocks, which intern a new name now and then, and a CPU's events.
std::string round_of_packets(int round) {
  std::string bytes;
  for (const int writer : {2, 3}) {
    if (round == 0) {
      bytes += packet(cleared() + sub(59, num(58, 64) + sub(11, num(11, writer))) +
                          sub(6, reading(6, 0) + reading(64, 0, num(3, 1))),
                      writer) +
               thread_track(writer, 7, writer, "writer");
    }
    const int name = round / 100 + 1;
    const std::string interned =
        round % 100 == 0 ? sub(12, sub(2, num(1, name) + sub(2, std::to_string(name)))) : "";
    bytes += packet(at(700) + interned + needs_state() +
                        sub(11, num(9, 1) + num(10, name) +
                                    arg("a", sub(11, sub(10, "round") + num(4, round)))),
                    writer) +
             packet(at(300) + needs_state() + sub(11, num(9, 2)), writer);
  }
  return bytes + bundle(0, switch_to(round * 1000 + 1, 2 + round % 2, 1, 3 - round % 2, "writer"));
}

class ManyBatches : public PerfettoTest {
 protected:
  /// `pack` gets the packets of 500 rounds at a time.
  template <typename Pack>
  void given_rounds(Pack pack) const {
    std::string file;
    for (int first = 0; first < kRounds; first += 500) {
      std::string part;
      for (int round = first; round < first + 500; ++round) part += round_of_packets(round);
      file += pack(part, first);
    }
    given(file);
  }

  void expect_every_round() const {
    EXPECT_EQ(rows("select count(*) from slice join args using (arg_set_id) where key = 'a.round' "
                   "and ts = int_value * 1000 + 700 and dur = 300 "
                   "and name = cast(int_value / 100 + 1 as text)"),
              std::to_string(2 * kRounds));
    output_of("for n in 1 2 5; do WEFT_THREADS=$n weft convert t.pftrace -o $n.txt; done");
    EXPECT_TRUE(read("1.txt") == read("2.txt") && read("1.txt") == read("5.txt"));
  }
};

TEST_F(ManyBatches, ReadAlikeWithAnyNumberOfThreads) {
  given_rounds([](const std::string& part, int) { return part; });
  expect_every_round();
  EXPECT_EQ(rows("select count(*) from sched"), std::to_string(kRounds));
  EXPECT_EQ(stats(), "");
}

TEST_F(ManyBatches, MayBeCompressed) {
  // The padding makes one part too large to be expanded ahead of its turn, and one too many
  // packets.
  given_rounds([](std::string part, int first) {
    if (first == 1000) part += packet(sub(36, std::string(9 << 20, 'x')));
    for (int i = 0; first == 2000 && i < 70'000; ++i) part += packet("");
    return first == 3000 ? part : deflated(part);
  });
  expect_every_round();
  EXPECT_EQ(stats(), "");
}

TEST_F(ManyBatches, LoseNothingBesideDamage) {
  const std::string swallowed = packet("") + packet("");
  given_rounds([&](const std::string& part, int first) {
    // A length that leads to the start of a later packet, and one that leads nowhere.
    if (first == 1000) return "\x0a" + varint(1 + swallowed.size()) + "\x07" + swallowed + part;
    return first == 4000 ? "\x0a\xff\xff\x03junk" + part : part;
  });
  expect_every_round();
  EXPECT_EQ(stats(), "damaged_data,2");
}

}  // namespace
}  // namespace weft::test::pf
