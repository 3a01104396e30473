#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

bool is_utf8(std::string_view bytes);

/// `bytes` with each invalid sequence replaced by U+FFFD.
std::string to_utf8(std::string_view bytes);

/// `text` on one line, and unable to steer a terminal: control characters become \n, \x1b, ...
std::string printable(std::string_view text);

std::string to_lower(std::string_view text);

std::string_view trim(std::string_view text);

/// The parts, trimmed, and without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace weft
