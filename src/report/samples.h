#pragma once

#include "report/detail.h"
#include "report/rows.h"

namespace weft::report {

/// Adds the tables "counters" and "samples". Outside the detail, each stretch keeps its extremes.
void write_counters(Model& model, const Detail& detail, Rows& rows);

/// Adds the table "losses". Of too many, neighbours are joined.
void write_losses(Model& model, Rows& rows);

}  // namespace weft::report
