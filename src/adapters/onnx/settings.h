#pragma once

namespace weft::onnx {

/// What matters to us in a session's options.
struct Settings {
  bool profiles = false;
  /// Within an operator, with the caller's. 0 is one for each core.
  int threads = 0;
  /// Those are the environment's.
  bool shares_pool = false;
  /// Its operators run on the threads of the parallel executor.
  bool is_parallel = false;

  bool operator==(const Settings&) const = default;
};

}  // namespace weft::onnx
