#pragma once

#include <initializer_list>
#include <map>
#include <string_view>
#include <vector>

#include "import/xrt/run_builder.h"
#include "import/xrt/spans.h"

namespace weft::xrt {

/// The host's part of the timeline. XRT does not say which thread made a call, so one thread
/// without a tid stands for all that used an API.
class HostCalls {
 public:
  /// Adds API calls, and the user's ranges and markers.
  HostCalls(Spans& spans, RunBuilder& run);

  /// In order of time.
  std::vector<SliceId> named(std::initializer_list<std::string_view> names) const;

 private:
  TrackId track_of(Layer layer);

  RunBuilder& run_;
  std::map<Layer, TrackId> tracks_;
  std::vector<SliceId> calls_;
};

}  // namespace weft::xrt
