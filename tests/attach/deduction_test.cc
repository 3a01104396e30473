#include <gtest/gtest.h>

#include <random>

#include "import/weft/outer_ids.h"

namespace weft::test {
namespace {

constexpr uint32_t kContainer = 77;

/// A known process, whose main thread 100 has started threads that were gone before the recorder
/// could ask about them.
NamespaceEvidence with_brief_threads(uint32_t count) {
  NamespaceEvidence evidence{.processes = {{100, Timestamp(5), kMaxTimestamp, kContainer, 1}},
                             .programs = {{kContainer, 1, Timestamp(0), Timestamp(10)}}};
  for (uint32_t index = 0; index < count; ++index)
    evidence.threads.push_back({101 + index, 0, Timestamp(20 + index), 100});
  return evidence;
}

std::vector<uint32_t> inner_tids(NamespaceEvidence evidence) {
  deduce_ids(evidence);
  std::vector<uint32_t> tids(evidence.threads.size());
  for (size_t index = 0; index < tids.size(); ++index)
    tids[index] = evidence.threads[index].inner_tid;
  return tids;
}

using Tids = std::vector<uint32_t>;

TEST(Deduction, OneAnswerLeadsToTheNext) {
  NamespaceEvidence evidence = with_brief_threads(3);
  for (auto& thread : evidence.threads) thread.creator = 0;
  evidence.writers = {{0, 9, {0, 1, 2}}, {0, 4, {1, 2}}, {0, 6, {2}}};
  EXPECT_EQ(inner_tids(evidence), (Tids{9, 4, 6}));
}

TEST(Deduction, ThreadsOfOneCreatorHaveRisingIds) {
  NamespaceEvidence evidence = with_brief_threads(2);
  evidence.writers = {{0, 3, {0, 1}}, {0, 2, {0, 1}}};
  EXPECT_EQ(inner_tids(evidence), (Tids{2, 3}));

  NamespaceEvidence wrapped = evidence;
  wrapped.writers[0].tid = 32767;
  EXPECT_EQ(inner_tids(wrapped), (Tids{0, 0}));
  evidence.threads[1].creator = 101;
  EXPECT_EQ(inner_tids(evidence), (Tids{0, 0}));
}

TEST(Deduction, ASilentThreadLeavesTheQuestionOpen) {
  NamespaceEvidence evidence = with_brief_threads(2);
  evidence.writers = {{0, 2, {0, 1}}};
  EXPECT_EQ(inner_tids(evidence), (Tids{0, 0}));
}

TEST(Deduction, ALaterContainerWithTheSameInodeIsAnother) {
  NamespaceEvidence evidence = with_brief_threads(0);
  evidence.programs[0].first_event = Timestamp(3);
  deduce_ids(evidence);
  EXPECT_EQ(evidence.programs[0].process, NamespaceEvidence::kNone);
}

TEST(Deduction, NoAnswerIsEverWrong) {
  std::mt19937 random(1);
  size_t answers = 0;
  for (int world = 0; world < 5000; ++world) {
    const auto count = static_cast<uint32_t>(2 + random() % 8);
    NamespaceEvidence evidence = with_brief_threads(count);
    Tids truth(count);
    for (uint32_t index = 0; index < count; ++index) {
      // Threads that two creators start at once may get their ids in either order.
      const bool is_raced = random() % 4 == 0;
      if (is_raced) evidence.threads[index].creator = 200 + index;
      truth[index] = is_raced ? 90 - index : 2 + index;
      if (random() % 5 == 0) continue;
      NamespaceEvidence::Writer writer{0, truth[index]};
      for (size_t other = 0; other < count; ++other) {
        if (other == index || random() % 4 == 0) writer.candidates.push_back(other);
      }
      evidence.writers.push_back(writer);
    }
    const Tids found = inner_tids(evidence);
    for (uint32_t index = 0; index < count; ++index) {
      ASSERT_TRUE(found[index] == 0 || found[index] == truth[index]) << "world " << world;
      answers += found[index] != 0 ? 1 : 0;
    }
  }
  EXPECT_GT(answers, 5000U);
}

}  // namespace
}  // namespace weft::test
