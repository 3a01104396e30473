#pragma once

#include <string>

#include "import/format.h"

namespace weft::test {

inline bool is_recognised(const ImportFormat& format, const std::string& path) {
  Input content(path);
  Candidate candidate{.path = path, .content = &content};
  return format.recognises(candidate);
}

}  // namespace weft::test
