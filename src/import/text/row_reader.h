#pragma once

#include "import/text/line.h"
#include "import/text/references.h"
#include "trace/builder.h"

namespace weft::text {

/// Adds the row that `line` stands for. False if no table has its kind. Throws BadLine.
bool read_row(const Line& line, References& references, TraceBuilder& builder);

}  // namespace weft::text
