#pragma once

#include <string>
#include <string_view>

#include "analysis/explain/options.h"
#include "request/options.h"

namespace weft {

/// `[--frame N] [--per SLICE | --thread NAME] [--deadline TIME]`: which frames get a critical path.
class FrameChoice {
 public:
  void declare(Options& options);

  const explain::Options& options() const { return options_; }
  /// For a command that we suggest; each has a space before it.
  const std::string& as_typed() const { return as_typed_; }

 private:
  explain::Options options_;
  std::string as_typed_;
};

}  // namespace weft
