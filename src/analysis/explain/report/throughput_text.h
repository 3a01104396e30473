#pragma once

#include <string>

#include "analysis/explain/throughput/throughput.h"

namespace weft::explain {

/// One sentence.
std::string describe_limit(const Throughput& throughput);

/// The use of each stage, why engines were idle, and the checks.
std::string describe_throughput(const Index& index, std::span<const Throughput> streams);

}  // namespace weft::explain
