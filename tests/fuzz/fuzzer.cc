// libFuzzer's entry, to the target that WEFT_FUZZ_TARGET names.
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace weft::fuzz;
  static const char* name = std::getenv("WEFT_FUZZ_TARGET");
  static const Target& target = find_target(name != nullptr ? name : "");
  try_input(target, {reinterpret_cast<const char*>(bytes), size});
  return 0;
}
