#include "capture/files/block_sink.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>

#include "base/checksum.h"
#include "base/error.h"
#include "format/planes.h"

namespace weft {
namespace {

using namespace format;

constexpr int kLevel = 1;
constexpr int kHurriedLevel = -20;
/// A plane shorter than this gains less from tables of its own than they cost.
constexpr size_t kMinPlaneBytes = 256;

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) {
    throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(result)));
  }
  return result;
}

bool is_event(std::byte type_byte) {
  const auto type = static_cast<RecordType>(type_byte);
  return has_time(type) && type != RecordType::kEnd && type != RecordType::kAbandon;
}

}  // namespace

BlockSink::BlockSink() : compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!compressor_) throw std::bad_alloc();
}

EncodedBlock BlockSink::encode_notes(uint32_t source, std::span<const Word> notes) {
  const Bytes part = std::as_bytes(notes);
  return compress({.kind = BlockKind::kNotes, .codec = Codec::kZstd, .source = source}, {&part, 1});
}

EncodedBlock BlockSink::encode_chunks(uint32_t source, std::span<const Word> chunks) {
  BlockHeader header{.kind = BlockKind::kChunks,
                     .codec = Codec::kPlanesZstd,
                     .source = source,
                     .begin_ticks = UINT64_MAX};
  for (size_t at = 0; at < chunks.size();) {
    const auto& chunk = *reinterpret_cast<const ChunkHeader*>(&chunks[at]);
    header.flags |= chunk.flags & kBlockFlags;
    header.clock = chunk.clock;
    header.begin_ticks = std::min(header.begin_ticks, chunk.begin_ticks);
    header.end_ticks = std::max(header.end_ticks, chunk.end_ticks);
    at += chunk.header_words + chunk.words;
  }

  scratch_.resize(std::max(scratch_.size(), 2 * chunks.size()));
  planes_.resize(std::max(planes_.size(), chunks.size() + 1));
  const size_t records = to_planes(chunks.data(), chunks.size(), scratch_.data(), planes_.data());
  Bytes rest = std::as_bytes(std::span(planes_).first(chunks.size() + 1));
  const auto events = std::ranges::count_if(rest.subspan(sizeof(Word), records), is_event);

  std::vector<Bytes> parts;
  for (size_t plane = 0; plane < kPlanes && records >= kMinPlaneBytes; ++plane) {
    parts.push_back(rest.first(records + (plane == 0 ? sizeof(Word) : 0)));
    rest = rest.subspan(parts.back().size());
  }
  parts.push_back(rest);
  EncodedBlock block = compress(header, parts);
  block.events = static_cast<uint64_t>(events);
  return block;
}

EncodedBlock BlockSink::compress(BlockHeader header, std::span<const Bytes> parts) {
  size_t raw_bytes = 0;
  size_t room = 0;
  for (const Bytes part : parts) {
    raw_bytes += part.size();
    room += ZSTD_compressBound(part.size());
  }
  compressed_.resize(std::max(compressed_.size(), room));

  checked(ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel,
                                 hurry_ ? kHurriedLevel : kLevel));
  checked(ZSTD_CCtx_setPledgedSrcSize(compressor_.get(), raw_bytes));
  ZSTD_outBuffer out{compressed_.data(), compressed_.size(), 0};
  for (const Bytes& part : parts) {
    ZSTD_inBuffer in{part.data(), part.size(), 0};
    checked(ZSTD_compressStream2(compressor_.get(), &out, &in,
                                 &part == &parts.back() ? ZSTD_e_end : ZSTD_e_flush));
  }

  header.stored_bytes = static_cast<uint32_t>(out.pos);
  header.raw_bytes = static_cast<uint32_t>(raw_bytes);
  header.payload_crc = checksum(compressed_.data(), out.pos);
  return {header, {compressed_.data(), compressed_.data() + out.pos}};
}

}  // namespace weft
