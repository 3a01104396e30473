// Brings libweft-onnx.so into a program that calls ONNX Runtime.
#pragma once

#include "adapters/preload/loader.h"

namespace weft::preload {

inline bool is_onnx_entry(const char* name) {
  return WEFT_HAS_ONNX_ADAPTER && same_text(name, "OrtGetApiBase");
}

/// What to call in place of a runtime's OrtGetApiBase.
void* onnx_stand_in(void* entry);

}  // namespace weft::preload
