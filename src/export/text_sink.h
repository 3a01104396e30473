#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>

#include "base/file.h"
#include "base/units.h"

namespace weft {

/// Formats into a file, in large writes. Call `flush` at the end.
class TextSink {
 public:
  explicit TextSink(const File& file) : file_(file) {}

  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(pending_), format, std::forward<Args>(args)...);
    if (pending_.size() >= 64 * kKiB) flush();
  }

  void flush() {
    file_.write(pending_);
    pending_.clear();
  }

 private:
  const File& file_;
  std::string pending_;
};

}  // namespace weft
