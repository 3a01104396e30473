// A .weft file is a series of blocks, and nothing else. Each can be found, checked and decoded
// alone, so damage costs only the blocks that it hits.
#pragma once

#include "format/record.h"

namespace weft::format {

constexpr char kBlockMagic[6] = {'\x89', 'W', 'E', 'F', 'T', '\n'};
/// It rises only when an older reader would misread a file. New kinds and types leave it alone.
constexpr uint16_t kFileVersion = 2;

enum class BlockKind : uint8_t { kNotes = 1, kChunks = 2 };

enum class Codec : uint8_t {
  kZstd = 1,
  kPlanesZstd = 2,  // see planes.h
};

/// The source of the notes about the capture as a whole.
constexpr uint32_t kCaptureSource = 0;

struct BlockHeader {
  char magic[6];
  uint16_t version;
  BlockKind kind;
  Codec codec;
  uint16_t flags;    // the kBlockFlags that any of its chunks has
  uint32_t source;   // whose names and writers these are
  uint32_t capture;  // random: tells apart recordings that are read together
  uint32_t number;   // counts the capture's blocks from 0
  uint32_t stored_bytes;
  uint32_t raw_bytes;
  uint64_t clock;  // of all its chunks, which lie between these two
  uint64_t begin_ticks;
  uint64_t end_ticks;
  uint32_t payload_crc;  // CRC-32 of the stored bytes
  uint32_t header_crc;   // of all that is before it
};

static_assert(sizeof(BlockHeader) == 64);

/// Neither size may pass this.
constexpr uint32_t kMaxBlockBytes = 16 << 20;

}  // namespace weft::format
