// Only a run's options can switch its profile on. The program may share those between threads,
// and the runtime can neither copy them nor tell all that is in them. So we note how they were set.
#pragma once

#include <optional>
#include <string>

#include "adapters/onnx/caveats.h"
#include "adapters/onnx/runtime.h"

namespace weft::onnx {

struct KnownOptions;

/// The options that the runtime gets for one run. They act as the program's do.
class OptionsOfRun {
 public:
  /// `programs` may be null.
  explicit OptionsOfRun(const OrtRunOptions* programs);
  OptionsOfRun(const OptionsOfRun&) = delete;
  OptionsOfRun& operator=(const OptionsOfRun&) = delete;
  ~OptionsOfRun();

  /// Has this run profiled, and no other; or tells why not.
  std::optional<Gap> profile_into(const std::string& prefix);

  const OrtRunOptions* get() const { return copy_ != nullptr ? copy_ : programs_; }

 private:
  bool make_copy();

  const OrtRunOptions* programs_;
  KnownOptions* known_ = nullptr;
  OrtRunOptions* copy_ = nullptr;
  bool has_borrowed_ = false;
};

}  // namespace weft::onnx
