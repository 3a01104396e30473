// Trace packets: a header word that names the sender, and seven words of its stream.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "import/xrt/aie/config.h"
#include "trace/builder.h"

namespace weft::xrt::aie {

/// Each sender's bytes.
using Streams = std::map<Source, std::vector<uint8_t>>;

/// A word a line in hexadecimal, or raw and little-endian.
enum class Encoding : uint8_t { kText, kRaw };

/// `head` is the start of a file.
bool begins_with_text_packets(std::string_view head);
bool begins_with_raw_packets(std::string_view head);

Streams read_packets(const std::string& path, Encoding encoding, TraceBuilder& builder);

}  // namespace weft::xrt::aie
