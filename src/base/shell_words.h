#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// `word` as any POSIX shell needs it.
std::string shell_quote(std::string_view word);

/// The same on one line, whatever it holds, for a command that we suggest.
std::string quote_on_one_line(std::string_view word);

/// As a shell splits them, with quotes and backslashes but no expansion. Throws UsageError.
std::vector<std::string> split_words(std::string_view text);

}  // namespace weft
