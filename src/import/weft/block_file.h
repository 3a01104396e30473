#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/file.h"
#include "format/block.h"

struct ZSTD_DCtx_s;

namespace weft {

/// A block whose header is sound. Its payload has not been looked at.
struct Block {
  format::BlockHeader header;
  const File* file;
  uint64_t offset;
  /// The contents of one that we made ourselves, and that is in no file.
  std::shared_ptr<const std::vector<format::Word>> unpacked;

  uint64_t end() const { return offset + sizeof header + header.stored_bytes; }
};

/// The first block that begins in [from, to). Throws for one of a newer version.
std::optional<Block> find_block(const File& file, uint64_t from, uint64_t to);

struct BlockList {
  std::vector<Block> blocks;
  /// Bytes that belong to no whole block, and where the first of them are.
  uint64_t stray_bytes = 0;
  uint64_t first_stray_offset = 0;
};

/// Reads only headers, unless it must search for the next one past damage.
BlockList list_blocks(const File& file);

class BlockDecoder {
 public:
  static bool understands(const format::BlockHeader& header);

  /// The block's records or chunks, until the next call. Nothing if it is damaged.
  std::optional<std::span<const std::byte>> decode(const Block& block);

  /// The size of a block of chunks as planes.
  static size_t words_of_planes(const Block& block);
  /// Fills `planes`, which are of that size. False if the block is damaged.
  bool decode_planes(const Block& block, std::span<format::Word> planes);

 private:
  bool decompress(const Block& block, std::span<format::Word> raw);

  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> decompressor_{nullptr, nullptr};
  std::vector<std::byte> stored_;
  std::vector<format::Word> raw_;
  std::vector<format::Word> scratch_;
};

}  // namespace weft
