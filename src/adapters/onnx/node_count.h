#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>

namespace weft::onnx {

/// About how many operators a run of this model has at most, with all branches and functions.
/// Unknown if it is not in ONNX's format, or has a loop.
std::optional<uint64_t> count_operators(std::FILE* model);

}  // namespace weft::onnx
