#pragma once

#include <string_view>

namespace weft {

/// GCC and Clang spell a value that is no enumerator as a cast, such as "(Kind)7".
template <auto value>
consteval bool is_enumerator() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  return signature.find("= (") == std::string_view::npos;
}

/// Of an enum whose values count from 0.
template <typename Enum, int known = 0>
consteval int enumerator_count() {
  if constexpr (is_enumerator<static_cast<Enum>(known)>()) {
    return enumerator_count<Enum, known + 1>();
  }
  return known;
}

}  // namespace weft
