#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/file.h"
#include "format/block.h"

struct ZSTD_CCtx_s;

namespace weft {

/// Compresses notes and chunks into the blocks of a .weft file.
class BlockWriter {
 public:
  explicit BlockWriter(const File& file);

  void write_notes(uint32_t source, std::span<const format::Word> notes);
  /// The chunks must be whole, and on one clock.
  void write_chunks(uint32_t source, std::span<const format::Word> chunks);

  /// Trades size for speed, while the programs write faster than we do.
  void set_hurry(bool hurry) { hurry_ = hurry; }

  uint64_t bytes_written() const { return bytes_written_; }
  /// A scope counts once.
  uint64_t events_written() const { return events_written_; }

 private:
  using Bytes = std::span<const std::byte>;

  /// Each part gets entropy tables of its own.
  void write_block(format::BlockHeader header, std::span<const Bytes> parts);

  const File& file_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  uint32_t capture_;
  uint32_t blocks_written_ = 0;
  uint64_t bytes_written_ = 0;
  uint64_t events_written_ = 0;
  bool hurry_ = false;
  std::vector<format::Word> scratch_;
  std::vector<format::Word> planes_;
  std::vector<std::byte> block_;
};

}  // namespace weft
