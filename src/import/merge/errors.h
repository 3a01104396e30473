// How far off each part may be, once it is aligned.
#pragma once

#include <span>

#include "import/merge/part.h"

namespace weft::merge {

/// How a part got its place.
struct Placing {
  Part* part;
  /// What it was moved to meet, if anything.
  const Part* partner = nullptr;
  /// Of an offset that the user gave: one in its last digit.
  MaybeInt precision;
};

/// Sets each part's `error`, `advice` and `errors_from`. A partner comes before those that meet it.
void assess_errors(std::span<const Placing> placings, std::span<const Part> parts);

/// Whether the two line up so well that their events on one thread or CPU can be mixed.
bool is_closely_aligned(const Part& one, const Part& other, std::span<const Part> parts);

}  // namespace weft::merge
