#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "format/block.h"

namespace weft::test {

/// A block of a sound file, to take it apart.
struct FileBlock {
  size_t offset;
  format::BlockHeader header;
  std::string payload;

  /// With a header that has been checksummed anew.
  std::string bytes() const {
    format::BlockHeader sealed = header;
    sealed.header_crc = static_cast<uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(&sealed),
                                                    offsetof(format::BlockHeader, header_crc)));
    return std::string(reinterpret_cast<const char*>(&sealed), sizeof sealed) + payload;
  }
};

inline std::vector<FileBlock> blocks_of(const std::string& file) {
  std::vector<FileBlock> blocks;
  for (size_t offset = 0; offset < file.size();) {
    format::BlockHeader header{};
    std::memcpy(&header, file.data() + offset, sizeof header);
    blocks.push_back({offset, header, file.substr(offset + sizeof header, header.stored_bytes)});
    offset += sizeof header + header.stored_bytes;
  }
  return blocks;
}

}  // namespace weft::test
