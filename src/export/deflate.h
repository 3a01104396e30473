// Compressing is most of an export for Perfetto, and libdeflate does it twice as fast as zlib.
// weft-agent has zlib in it anyway, and uses that.
#pragma once

#include <string>
#include <string_view>

namespace weft {

/// In zlib's format, at the fastest level.
std::string deflated(std::string_view bytes);

}  // namespace weft
