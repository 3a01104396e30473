// What the pages of the manual show.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace weft::test {

inline std::string text_of(const std::string& page) {
  return read_small_file(WEFT_SOURCE_DIR "/" + page).value();
}

inline std::vector<std::string> passages(const std::string& text, const std::string& open,
                                         std::string_view close) {
  std::vector<std::string> found;
  for (size_t at = text.find(open); at != text.npos; at = text.find(open, at)) {
    at += open.size();
    found.push_back(text.substr(at, text.find(close, at) - at));
  }
  return found;
}

inline std::vector<std::string> blocks(const std::string& page, const std::string& language) {
  return passages(text_of(page), "\n```" + language + "\n", "```");
}

}  // namespace weft::test
