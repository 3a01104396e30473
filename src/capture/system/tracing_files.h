#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace weft {

/// The kernel's tracing files. Where they are not mounted, it uses a mount that is attached nowhere
/// and ends with the process.
class TracingFiles {
 public:
  /// Throws an Error that says why it cannot be had.
  TracingFiles();

  const std::string& root() const { return root_; }
  std::string path_of(const std::string& instance) const;
  /// Those of other tracers too.
  std::vector<std::string> instances() const;

  /// Tells every process, in any container, that an instance of that name has a live owner. The
  /// claim lasts until this object or its process ends.
  void claim(const std::string& instance) const;
  /// By any object but this one.
  bool is_claimed(const std::string& instance) const;

 private:
  File mount_;
  std::string root_;
  File instances_;
};

}  // namespace weft
