#include "fuzz/forms.h"

#include <fcntl.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/byte_cursor.h"
#include "base/checksum.h"
#include "base/units.h"
#include "fuzz/targets.h"
#include "import/common/decompressor.h"
#include "import/weft/block_file.h"

namespace weft::fuzz {
namespace {

constexpr std::string_view kFileMark = "\n#file ";

struct Stretch {
  uint32_t offset;
  uint32_t length;
};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string_view bytes_of(const auto& value) {
  return as_text(std::as_bytes(std::span(&value, 1)));
}

}  // namespace

std::string unseal_blocks(const std::filesystem::path& file) {
  const File opened = File::open(file, O_RDONLY);
  BlockDecoder decoder;
  std::string unsealed;
  for (const Block& block : list_blocks(opened).blocks) {
    const auto payload = decoder.decode(block);
    if (!payload) continue;
    format::BlockHeader header = block.header;
    header.codec = format::Codec::kZstd;
    unsealed.append(bytes_of(header)).append(as_text(*payload));
  }
  return unsealed;
}

std::string seal_blocks(std::string_view unsealed) {
  using format::BlockHeader;
  constexpr std::string_view kMagic(format::kBlockMagic, sizeof format::kBlockMagic);
  std::string file;
  while (unsealed.starts_with(kMagic) && unsealed.size() >= sizeof(BlockHeader)) {
    BlockHeader header{};
    std::memcpy(&header, unsealed.data(), sizeof header);
    unsealed.remove_prefix(sizeof header);
    // It ends at the next header, so a mutation may change its length.
    const std::string_view payload = unsealed.substr(0, unsealed.find(kMagic));
    unsealed.remove_prefix(payload.size());

    header.raw_bytes = static_cast<uint32_t>(payload.size() / 8 * 8);
    std::string stored(ZSTD_compressBound(payload.size()), '\0');
    stored.resize(
        ZSTD_compress(stored.data(), stored.size(), payload.data(), header.raw_bytes, -9));
    header.stored_bytes = static_cast<uint32_t>(stored.size());
    header.payload_crc = checksum(stored.data(), stored.size());
    header.header_crc = checksum(&header, offsetof(BlockHeader, header_crc));
    file.append(bytes_of(header)).append(stored);
  }
  return file.append(unsealed);
}

std::string squeeze_zeros(std::string_view bytes) {
  const std::string gap(64, '\0');
  std::string squeezed;
  for (size_t begin = 0; (begin = bytes.find_first_not_of('\0', begin)) != bytes.npos;) {
    const std::string_view stretch = bytes.substr(begin, bytes.find(gap, begin) - begin + 16);
    const Stretch head{static_cast<uint32_t>(begin), static_cast<uint32_t>(stretch.size())};
    squeezed.append(bytes_of(head)).append(stretch);
    begin += stretch.size();
  }
  return squeezed;
}

std::string restore_zeros(std::string_view squeezed, size_t size) {
  std::string bytes(size, '\0');
  for (ByteCursor rest(std::as_bytes(std::span(squeezed))); rest.rest().size() > sizeof(Stretch);) {
    const auto [offset, length] = rest.read<Stretch>();
    const std::string_view stretch =
        as_text(rest.take(std::min<size_t>(length, rest.rest().size())).rest());
    stretch.copy(&bytes[offset % size], size - offset % size);
  }
  return bytes;
}

std::string expand_packets(std::string_view trace) {
  constexpr uint32_t kCompressedPackets = 50;
  std::string expanded;
  try {
    for (protozero::pbf_reader packets(trace.data(), trace.size());
         packets.next(1, protozero::pbf_wire_type::length_delimited);) {
      const protozero::data_view whole = packets.get_view();
      protozero::pbf_reader packet(whole);
      if (!packet.next(kCompressedPackets, protozero::pbf_wire_type::length_delimited)) {
        protozero::pbf_writer(expanded).add_bytes(1, whole);
        continue;
      }
      const protozero::data_view view = packet.get_view();
      std::string_view packed(view.data(), view.size());
      std::string room(kMiB, '\0');
      room.resize(Decompressor::make(Decompressor::Codec::kDeflate)->expand(packed, room));
      expanded += room;
    }
  } catch (const protozero::exception&) {
    return std::string(trace);
  }
  return expanded;
}

std::string pack_folder(const std::filesystem::path& folder) {
  std::string packed;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    packed.append(kFileMark).append(entry.path().filename()).append("\n" + content_of(entry));
  }
  return packed;
}

void unpack_folder(std::string_view packed, const std::filesystem::path& folder) {
  while (packed.starts_with(kFileMark)) {
    packed.remove_prefix(kFileMark.size());
    const std::string_view file = packed.substr(0, packed.find(kFileMark));
    packed.remove_prefix(file.size());
    const std::string name(file.substr(0, file.find('\n')));
    if (name.size() < file.size() && name.find('/') == name.npos)
      write_file(folder / name, file.substr(name.size() + 1));
  }
}

}  // namespace weft::fuzz
