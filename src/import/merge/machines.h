// Parts of one machine share its CPUs and threads. Those of different machines must not.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "import/merge/part.h"

namespace weft::merge {

/// For each part, the position of the first that saw the same machine at that time. That takes
/// scheduler data in one of them: without it nothing is gained by sharing, and equal ids may be
/// chance.
///
/// Where two parts of one machine have scheduler data for the same time, the lesser's is removed.
/// The CPUs of each further machine are numbered on from those before.
std::vector<size_t> settle_machines(std::span<Part> parts);

}  // namespace weft::merge
