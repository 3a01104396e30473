#pragma once

#include "report/frames.h"

namespace weft::report {

/// Adds "streams", with their figures and findings, and "trust".
void write_verdict(Model& model, const Frames& frames);

}  // namespace weft::report
