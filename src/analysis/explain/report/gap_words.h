// Long gaps between frames that otherwise run back to back. They cost rate, and make no frame late.
#pragma once

#include <string>

#include "analysis/explain/explanation.h"

namespace weft::explain {

/// "Between frames, 60.0 ms went to checkpoint, before frame 30." Empty if no slice fills a gap.
std::string describe_gaps(const Index& index, const Stream& stream);

}  // namespace weft::explain
