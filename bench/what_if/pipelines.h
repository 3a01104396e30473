#pragma once

#include <span>

#include "stage.h"
#include "stream.h"

namespace what_if {

struct Pipeline {
  const char* name;  ///< Also that of the stream which is scored.
  Stream::Plan plan;
  /// Returns when every frame of the stream has ended.
  void (*run)(Stream& stream, Changes& changes);
};

std::span<const Pipeline> pipelines();

}  // namespace what_if
