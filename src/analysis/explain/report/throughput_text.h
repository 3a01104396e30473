#pragma once

#include <string>

#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {

/// "29.9 fps"
std::string format_rate(double hz);

/// "stage detect (2 threads)", "thread main (tid 871)" or "engine core0 of npu"
std::string describe(const Resource& resource);

/// One sentence.
std::string describe_limit(const Throughput& throughput);

/// The use of each stage, why engines were idle, and the checks.
std::string describe_throughput(const Index& index, std::span<const Throughput> streams);

}  // namespace weft::explain
