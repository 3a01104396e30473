#pragma once

#include "python/analysis/objects.h"
#include "python/analysis/sql_values.h"

namespace weft::python {

/// What __arrow_c_stream__ returns: a capsule with a stream of one batch. Numbers are not copied.
/// Few readers take Arrow's unions, so a mixed column becomes text, as weft query prints it.
Object arrow_stream_of(const std::shared_ptr<const Columns>& columns);

}  // namespace weft::python
