#pragma once

#include <cstdint>
#include <optional>

namespace weft::onnx {

/// WEFT_ONNX_RUNS: so many runs of each session get operators, whatever that costs, and no others.
std::optional<uint64_t> run_limit();

}  // namespace weft::onnx
