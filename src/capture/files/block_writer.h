#pragma once

#include <functional>

#include "base/file.h"
#include "capture/files/block_sink.h"

namespace weft {

/// Numbers blocks, and writes them to a .weft file.
class BlockWriter : public BlockSink {
 public:
  using Output = std::function<void(std::span<const std::byte> block)>;

  /// These begin a capture.
  explicit BlockWriter(Output output);
  explicit BlockWriter(const File& file);
  /// Goes on with the capture to which `previous` belongs.
  BlockWriter(const File& file, const format::BlockHeader& previous);

  void add(const EncodedBlock& block) override;

  const format::BlockHeader& last_header() const { return last_; }
  uint64_t bytes_written() const { return bytes_written_; }
  /// The blocks that follow go to another file.
  void count_anew() { bytes_written_ = 0; }

 private:
  Output output_;
  format::BlockHeader last_;
  uint64_t bytes_written_ = 0;
  std::vector<std::byte> bytes_;
};

/// Goes through the blocks of a file that we wrote, with the offset of each one's payload. Returns
/// where the last whole block ends.
uint64_t scan_blocks(const File& file,
                     const std::function<void(const format::BlockHeader&, uint64_t)>& visit);

}  // namespace weft
