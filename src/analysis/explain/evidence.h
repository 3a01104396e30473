#pragma once

#include <cstdint>
#include <string_view>

namespace weft::explain {

/// What a claim rests on, the strongest first. One that rests on several has the weakest.
enum class Evidence : uint8_t {
  kRecorded,  // the program, its library or its device said so
  kKernel,    // the kernel's events show it
  kSampled,   // it was seen at some moments of the time
  kInferred   // Weft concluded it from how the program behaved
};

std::string_view name_of(Evidence evidence);

}  // namespace weft::explain
