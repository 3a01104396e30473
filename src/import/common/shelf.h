#pragma once

#include <memory>

#include "base/file.h"

namespace weft {

/// A file with no name, in the folder for temporary ones. `name` is for errors.
File nameless_file(const std::string& name);

/// Keeps any number of files readable with a bounded number of descriptors.
class Shelf {
 public:
  /// Returns a file with the same bytes. The first ones stay open, and so may be removed or
  /// replaced while they are read. The rest are opened for each read, and throw if they have been.
  File keep(File file);

 private:
  size_t kept_open_ = 0;
  /// Holds those of the rest that have no name, one after the other.
  std::shared_ptr<const File> spool_;
};

}  // namespace weft
