#pragma once

#include <array>
#include <string_view>

namespace weft {

/// Tells quickly whether a text can be written as it is.
class CharacterSet {
 public:
  constexpr explicit CharacterSet(bool (*has)(unsigned char)) {
    for (size_t byte = 0; byte < has_.size(); ++byte)
      has_[byte] = has(static_cast<unsigned char>(byte));
  }

  bool covers(std::string_view text) const {
    bool has_all = true;
    for (const char byte : text) has_all &= has_[static_cast<unsigned char>(byte)];
    return has_all;
  }

 private:
  std::array<bool, 256> has_{};
};

}  // namespace weft
