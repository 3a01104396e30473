#pragma once

#include "run.h"

namespace unseen {

/// Prints a line of JSON for each frame that a plant delayed by half a typical frame or more.
///
///   role          `planted` for the first of a plant's frames, and `queued` for the others
///   size_ns       how much sooner it would have ended without the plant
///   left_ns       how late the plant alone would have made it
///   noise_ns      the rest of its lateness, or of `size_ns` if that is more
///   outweighed    whether that is more than `left_ns`
///
/// A plant that delayed no frame so much gets one line, with the role `hidden`.
void print_truth(const Run& run);

}  // namespace unseen
