// Text as editors and shells save it.
#pragma once

#include <string>
#include <string_view>

namespace weft {

bool has_utf16_mark(std::string_view bytes);

/// `bytes` without their byte order mark, and as UTF-8 if that mark was of UTF-16. Nothing is
/// guessed: without a mark, they stay as they are. `path` is for the Error.
std::string decode_saved_text(std::string_view bytes, const std::string& path);

/// With LF for each CRLF and each lone CR.
std::string with_plain_line_ends(std::string_view text);

}  // namespace weft
