#pragma once

#include "trace/builder.h"

namespace weft::test {

/// For a test that fills or reads the tables directly.
struct OpenBuilder : TraceBuilder {
  using TraceBuilder::trace;
};

}  // namespace weft::test
