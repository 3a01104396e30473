#pragma once

#include <functional>
#include <string>

#include "base/file.h"

namespace weft {

/// A result in the making. It is written beside its final path and takes that name in `commit`,
/// so a failure never costs the file that was there. A device or pipe is written directly.
class OutputFile {
 public:
  /// Throws unless `path` can be written, so that no work is wasted.
  /// `before_creating` is told the partial path, for whoever may have to clean up after a kill.
  explicit OutputFile(const std::string& path,
                      const std::function<void(const std::string&)>& before_creating = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes what was neither committed nor kept.
  ~OutputFile();

  const File& file() const { return file_; }
  /// Where the bytes are until `commit`.
  const std::string& partial_path() const { return partial_path_; }

  /// False for a device or pipe.
  bool is_regular() const { return partial_path_ != final_path_; }

  void commit();
  /// Gives it another name, which no file has, and does not wait for the disk.
  void commit_as(const std::string& path);
  /// Leaves an unfinished result under `partial_path`.
  void keep_partial() { remove_partial_ = false; }

 private:
  File file_;
  std::string final_path_;
  std::string partial_path_;
  bool remove_partial_ = false;
};

}  // namespace weft
