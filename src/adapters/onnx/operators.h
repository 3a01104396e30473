#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "adapters/onnx/run.h"

namespace weft::onnx {

/// Records the operators in a profile that began at the wall time `origin_ns`. `runs` are in the
/// order in which they ended. What belongs to none of them, such as a forked child's inheritance,
/// is left out.
void record_operators(std::FILE* profile, int64_t origin_ns, const std::vector<Run>& runs,
                      const std::string& model);

}  // namespace weft::onnx
