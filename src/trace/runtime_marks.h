// How any runtime, adapter or reader marks slices for the checks of `weft explain`.
// docs/throughput.md gives the same names to those who trace a runtime of their own.
#pragma once

#include <array>
#include <string_view>

namespace weft::runtime_marks {

/// The category of an inference runtime's calls.
constexpr std::string_view kCategory = "dnn";
/// The end of the name of a call that only waits.
constexpr std::string_view kWaitSuffix = "Wait";
/// An operator runs on the CPU if either of these arguments has kOnCpu in it, in any case.
constexpr std::array<std::string_view, 2> kOperatorKeys = {"op_type", "provider"};
constexpr std::string_view kOnCpu = "cpu";

}  // namespace weft::runtime_marks
