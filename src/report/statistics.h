#pragma once

#include <optional>

#include "report/spans.h"

namespace weft::report {

/// Adds "series", with the figures of each name and engine over the whole trace, and "devices".
/// Their plots are drawn from the timeline's spans, and from the table "points" outside its detail.
void write_statistics(Model& model, const Frames& frames, const Spans& spans, Rows& rows,
                      std::optional<Duration> threshold);

}  // namespace weft::report
