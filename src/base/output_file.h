#pragma once

#include <functional>
#include <string>

#include "base/file.h"

namespace weft {

/// Who may read a result.
enum class Readers : uint8_t {
  kUsual,  // as the umask says, and no more than could read the file that it replaces
  kOwner,  // or as WEFT_FILE_MODE says. Under sudo, the caller is the owner
};

/// A result in the making. It is written beside its final path and takes that name in `commit`,
/// so a failure never costs the file that was there. A device or pipe is written directly.
class OutputFile {
 public:
  /// Throws unless `path` can be written, so that no work is wasted.
  /// `before_creating` is told the partial path, for whoever may have to clean up after a kill.
  explicit OutputFile(const std::string& path, Readers readers = Readers::kUsual,
                      const std::function<void(const std::string&)>& before_creating = {});
  /// Throws as that would, for a result whose readers are not known yet.
  static void check(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes what was neither committed nor kept.
  ~OutputFile();

  const File& file() const { return file_; }
  /// Where the bytes are until `commit`.
  const std::string& partial_path() const { return partial_path_; }
  /// What `commit` replaces: the path, or what it links to.
  const std::string& final_path() const { return final_path_; }

  /// False for a device or pipe.
  bool is_regular() const { return partial_path_ != final_path_; }

  void commit();
  /// Gives it another name, and does not wait for the disk. False if something has that name.
  [[nodiscard]] bool commit_as(const std::string& path);
  /// Leaves an unfinished result under `partial_path`.
  void keep_partial() { remove_partial_ = false; }

 private:
  File file_;
  std::string final_path_;
  std::string partial_path_;
  bool remove_partial_ = false;
};

/// Never replaces anything: false if `to` is taken. Throws for any other failure.
[[nodiscard]] bool rename_to_new(const std::string& from, const std::string& to);

/// Whether anything has that name, be it a link to nothing.
bool name_is_taken(const std::string& path);

}  // namespace weft
