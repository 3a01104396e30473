#include "import/weft/block_file.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/checksum.h"
#include "base/error.h"
#include "base/units.h"
#include "format/planes.h"

namespace weft {
namespace {

using namespace format;

std::optional<Block> parse_block(const File& file, uint64_t offset, const void* bytes) {
  Block block{{}, &file, offset};
  BlockHeader& header = block.header;
  std::memcpy(&header, bytes, sizeof header);
  if (std::memcmp(header.magic, kBlockMagic, sizeof kBlockMagic) != 0 ||
      header.header_crc != checksum(&header, offsetof(BlockHeader, header_crc))) {
    return std::nullopt;
  }
  if (header.version > kFileVersion) {
    throw Error(
        fmt::format("{} has format version {}, and this Weft reads up to {}; use a newer one",
                    file.name(), header.version, kFileVersion));
  }
  if (header.stored_bytes > kMaxBlockBytes || header.raw_bytes > kMaxBlockBytes) {
    return std::nullopt;
  }
  return block;
}

std::optional<Block> block_at(const File& file, uint64_t offset) {
  std::byte bytes[sizeof(BlockHeader)];
  if (file.read_at(offset, bytes) != sizeof bytes) return std::nullopt;
  return parse_block(file, offset, bytes);
}

template <typename Element>
std::span<Element> room_in(std::vector<Element>& buffer, size_t size) {
  buffer.resize(std::max(buffer.size(), size));
  return std::span(buffer).first(size);
}

}  // namespace

std::optional<Block> find_block(const File& file, uint64_t from, uint64_t to) {
  constexpr size_t kStep = 4096;
  std::byte bytes[kStep + sizeof(BlockHeader) - 1];
  for (; from < to; from += kStep) {
    const size_t size = file.read_at(from, bytes);
    if (size < sizeof(BlockHeader)) break;
    for (size_t at = 0; at + sizeof(BlockHeader) <= size && from + at < to; ++at) {
      if (bytes[at] != static_cast<std::byte>(kBlockMagic[0])) continue;
      if (auto block = parse_block(file, from + at, bytes + at)) return block;
    }
  }
  return std::nullopt;
}

BlockList list_blocks(const File& file) {
  BlockList list;
  const uint64_t size = file.size();
  // Growing would be a good part of the time that a short window takes.
  list.blocks.reserve(static_cast<size_t>(std::min(size, 4 * kGiB) / (32 * kKiB)));
  uint64_t whole_until = 0;
  const auto note_stray = [&](uint64_t until) {
    if (until <= whole_until) return;
    if (list.stray_bytes == 0) list.first_stray_offset = whole_until;
    list.stray_bytes += until - whole_until;
  };

  // If bytes are missing from a payload, the next block begins before that one should end.
  uint64_t search_from = 0;
  for (uint64_t expected = 0; expected != size;) {
    std::optional<Block> block = block_at(file, expected);
    if (!block) block = find_block(file, search_from, size);
    if (!block) break;
    search_from = block->offset + 1;
    expected = block->end();
    if (block->end() > size) continue;
    note_stray(block->offset);
    whole_until = block->end();
    list.blocks.push_back(*block);
  }
  note_stray(size);
  return list;
}

bool BlockDecoder::understands(const BlockHeader& header) {
  return (header.kind == BlockKind::kNotes || header.kind == BlockKind::kChunks) &&
         (header.codec == Codec::kZstd || header.codec == Codec::kPlanesZstd);
}

bool BlockDecoder::decompress(const Block& block, std::span<Word> raw) {
  if (!decompressor_) decompressor_ = {ZSTD_createDCtx(), ZSTD_freeDCtx};
  if (!decompressor_) throw std::bad_alloc();
  const BlockHeader& header = block.header;
  const std::span stored = room_in(stored_, header.stored_bytes);
  return !raw.empty() &&
         block.file->read_at(block.offset + sizeof header, stored) == stored.size() &&
         checksum(stored.data(), stored.size()) == header.payload_crc &&
         ZSTD_decompressDCtx(decompressor_.get(), raw.data(), raw.size_bytes(), stored.data(),
                             stored.size()) == header.raw_bytes;
}

std::optional<std::span<const std::byte>> BlockDecoder::decode(const Block& block) {
  if (block.unpacked) return std::as_bytes(std::span(*block.unpacked));
  const std::span raw = room_in(raw_, block.header.raw_bytes / sizeof(Word));
  if (!decompress(block, raw)) return std::nullopt;
  if (block.header.codec == Codec::kZstd) return std::as_bytes(raw);
  const std::span chunks = room_in(scratch_, raw.size() - 1);
  if (!from_planes(raw.data(), chunks.size(), chunks.data())) return std::nullopt;
  return std::as_bytes(chunks);
}

size_t BlockDecoder::words_of_planes(const Block& block) {
  const size_t words =
      block.unpacked ? block.unpacked->size() : block.header.raw_bytes / sizeof(Word);
  return block.header.codec == Codec::kZstd ? words + 1 : words;
}

bool BlockDecoder::decode_planes(const Block& block, std::span<Word> planes) {
  if (block.header.codec == Codec::kPlanesZstd)
    return decompress(block, planes) && planes[0] < planes.size();
  const auto chunks = decode(block);
  if (!chunks) return false;
  const size_t words = planes.size() - 1;
  to_planes(reinterpret_cast<const Word*>(chunks->data()), words,
            room_in(scratch_, 2 * words + 1).data(), planes.data());
  return true;
}

}  // namespace weft
