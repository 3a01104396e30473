#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/units.h"
#include "format/block.h"

struct ZSTD_CCtx_s;

namespace weft {

/// A block that has no place in a file yet.
struct EncodedBlock {
  format::BlockHeader header{};
  std::vector<std::byte> payload;
  /// A scope counts once.
  uint64_t events = 0;

  size_t size() const { return sizeof header + payload.size(); }
  bool has_chunks() const { return header.kind == format::BlockKind::kChunks; }
};

/// Compresses notes and chunks into blocks, and takes those.
class BlockSink {
 public:
  BlockSink();
  virtual ~BlockSink() = default;

  EncodedBlock encode_notes(uint32_t source, std::span<const format::Word> notes);
  /// The chunks must be whole, and on one clock.
  EncodedBlock encode_chunks(uint32_t source, std::span<const format::Word> chunks);
  /// Trades size for speed, while the programs write faster than we do.
  void set_hurry(bool hurry) { hurry_ = hurry; }

  virtual void add(const EncodedBlock& block) = 0;

  /// Larger batches compress little better, and damage to a file costs a whole batch.
  virtual size_t batch_bytes() const { return 256 * kKiB; }

  // For a sink that makes several files, each of which needs these notes. They are also added.
  virtual void keep_definition(uint32_t /*source*/, std::span<const format::Word> /*note*/) {}
  virtual void keep_sync(uint32_t /*source*/, const format::Sync& /*sync*/) {}
  /// So that one damaged block does not cost every event its name.
  virtual void repeat_definitions(uint32_t /*source*/) {}
  virtual void close_source(uint32_t /*source*/) noexcept {}

 private:
  using Bytes = std::span<const std::byte>;

  /// Each part gets entropy tables of its own.
  EncodedBlock compress(format::BlockHeader header, std::span<const Bytes> parts);

  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  bool hurry_ = false;
  std::vector<format::Word> scratch_;
  std::vector<format::Word> planes_;
  std::vector<std::byte> compressed_;
};

}  // namespace weft
