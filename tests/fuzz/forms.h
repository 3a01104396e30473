// Forms in which a mutation of an input reaches the parser, and does not stop at a checksum or fall
// into empty space.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weft::fuzz {

/// A .weft file whose payloads are plain, and whose checksums are ignored.
std::string unseal_blocks(const std::filesystem::path& file);
std::string seal_blocks(std::string_view unsealed);

/// Only the stretches that are not zero, each after its offset and length.
std::string squeeze_zeros(std::string_view bytes);
std::string restore_zeros(std::string_view squeezed, size_t size);

/// A Perfetto trace with its compressed packets expanded.
std::string expand_packets(std::string_view trace);

/// The files of a folder, each after a line with its name.
std::string pack_folder(const std::filesystem::path& folder);
void unpack_folder(std::string_view packed, const std::filesystem::path& folder);

}  // namespace weft::fuzz
