#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>

namespace weft {

/// CRC-32, as in gzip.
inline uint32_t checksum(const void* bytes, size_t size) {
  return static_cast<uint32_t>(crc32_z(0, static_cast<const Bytef*>(bytes), size));
}

}  // namespace weft
