#include "capture/files/block_writer.h"

#include <cstring>
#include <random>

#include "base/checksum.h"

namespace weft {

using namespace format;

BlockWriter::BlockWriter(Output output)
    : output_(std::move(output)), last_{.capture = std::random_device()(), .number = UINT32_MAX} {}

BlockWriter::BlockWriter(const File& file)
    : BlockWriter([&file](std::span<const std::byte> block) { file.write(block); }) {}

BlockWriter::BlockWriter(const File& file, const BlockHeader& previous) : BlockWriter(file) {
  last_ = previous;
}

void BlockWriter::add(const EncodedBlock& block) {
  BlockHeader header = block.header;
  std::memcpy(header.magic, kBlockMagic, sizeof header.magic);
  header.version = kFileVersion;
  header.capture = last_.capture;
  header.number = last_.number + 1;
  header.header_crc = checksum(&header, offsetof(BlockHeader, header_crc));

  const auto header_bytes = std::as_bytes(std::span(&header, 1));
  bytes_.assign(header_bytes.begin(), header_bytes.end());
  bytes_.insert(bytes_.end(), block.payload.begin(), block.payload.end());
  output_(bytes_);
  bytes_written_ += bytes_.size();
  last_ = header;
}

uint64_t scan_blocks(const File& file,
                     const std::function<void(const BlockHeader&, uint64_t)>& visit) {
  const uint64_t size = file.size();
  for (uint64_t offset = 0;;) {
    BlockHeader header{};
    file.read_at(offset, std::as_writable_bytes(std::span(&header, 1)));
    const uint64_t end = offset + sizeof header + header.stored_bytes;
    if (end > size || header.header_crc != checksum(&header, offsetof(BlockHeader, header_crc))) {
      return offset;
    }
    visit(header, offset + sizeof header);
    offset = end;
  }
}

}  // namespace weft
