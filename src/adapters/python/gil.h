#pragma once

#include <array>
#include <cstdint>

namespace weft::python {

/// From when a thread gave the GIL up, until it began to wait for it again or took it at once. That
/// is how long a native call has worked without it. In trace time.
struct SpanWithoutGil {
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};
using SpansWithoutGil = std::array<SpanWithoutGil, 8>;

/// This thread's latest, in no order. Those not yet seen are zeroed, as all are without a GIL.
SpansWithoutGil latest_spans_without_gil();
/// Until then none are kept, which spares the look at the clock.
void keep_spans_without_gil();

}  // namespace weft::python
