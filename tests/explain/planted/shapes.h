#pragma once

#include <functional>
#include <string_view>

#include "host.h"
#include "queues.h"

namespace planted {

/// What the camera does when frames come too fast.
enum class Source { kQueues, kDrops, kRunsFree };

struct Pipeline {
  Source source = Source::kQueues;
  /// For one that runs free, about how often it finishes a frame.
  int64_t period_ns = 0;
  /// Where frames queue when they come too fast.
  std::string_view bottleneck;
  /// How many frames it needs at once to be full, and how many it takes together.
  int capacity = 1;
  int batch = 1;
  /// How many threads share `preprocess`.
  int preprocessors = 1;
  std::function<void(const Frame&)> submit;
};

using Finish = std::function<void(const Frame&)>;

/// Starts the threads of a shape. For an unknown one, it throws an error that lists them.
Pipeline start_pipeline(std::string_view shape, Host& host, Accelerator& accelerator,
                        const Finish& finish);

}  // namespace planted
