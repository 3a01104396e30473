#include "import/weft/block_pipeline.h"

#include "base/parallel.h"

namespace weft {
namespace {

/// A full block is more than this, and goes alone.
constexpr size_t kBatchWords = 192 * kKiB / sizeof(format::Word);
/// For less, new threads and their batches' memory cost more than they save.
constexpr size_t kWordsWorthThreads = 3 * kMiB / sizeof(format::Word);

struct BlockBatch {
  std::vector<OpenBlock> blocks;
  size_t words = 0;
  BlockDecoder decoder;
  Pages planes;
  Fragment fragment;
};

}  // namespace

void read_blocks(std::span<const Block> blocks, std::span<const size_t> chosen,
                 const std::function<void(OpenBlock&)>& work,
                 const std::function<void(OpenBlock&)>& join) {
  const auto take = [&](BlockBatch& batch) {
    batch.blocks.clear();
    for (batch.words = 0; batch.words < kBatchWords && !chosen.empty();
         chosen = chosen.subspan(1)) {
      batch.blocks.push_back({.index = chosen.front(), .fragment = &batch.fragment});
      batch.words += BlockDecoder::words_of_planes(blocks[chosen.front()]);
    }
    return !batch.blocks.empty();
  };
  const auto decode = [&](BlockBatch& batch) {
    batch.fragment.clear();
    std::span room = batch.planes.array_of<format::Word>(batch.words);
    for (OpenBlock& open : batch.blocks) {
      const Block& block = blocks[open.index];
      const std::span planes = room.first(BlockDecoder::words_of_planes(block));
      room = room.subspan(planes.size());
      if (!batch.decoder.decode_planes(block, planes)) continue;
      open.chunks.emplace(planes);
      if (work) work(open);
    }
  };
  const auto join_all = [&](BlockBatch& batch) {
    for (OpenBlock& open : batch.blocks) join(open);
  };
  size_t words = 0;
  for (const size_t index : chosen) words += BlockDecoder::words_of_planes(blocks[index]);
  if (words > kWordsWorthThreads) return run_pipeline<BlockBatch>(take, decode, join_all);
  for (BlockBatch batch; take(batch); join_all(batch)) decode(batch);
}

void read_blocks_while(std::span<const Block> blocks, std::span<const size_t> chosen,
                       const std::function<bool()>& is_needed,
                       const std::function<void(OpenBlock&)>& join) {
  // Most searches end at once, and a long one should use every core.
  for (size_t count = 1; !chosen.empty() && is_needed(); count *= 2) {
    const std::span some = chosen.first(std::min(count, chosen.size()));
    chosen = chosen.subspan(some.size());
    read_blocks(blocks, some, {}, [&](OpenBlock& block) {
      if (is_needed()) join(block);
    });
  }
}

}  // namespace weft
