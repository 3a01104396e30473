// The runtime opens its profile's file when it makes a session, by a name that it chooses, and
// fills it when the profile ends. We take the name away at once, and swap the file at the end.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "adapters/onnx/profile_folder.h"
#include "adapters/onnx/stdio_file.h"

namespace weft::onnx {

/// The runtime's descriptor of a file that has no name.
class HiddenProfile {
 public:
  HiddenProfile(int descriptor, dev_t device, ino_t inode)
      : descriptor_(descriptor), device_(device), inode_(inode) {}

  /// The file that the runtime has opened there.
  static std::optional<HiddenProfile> find_in(const ProfileFolder& folder);

  /// What the runtime writes during `end_profile` goes to a file in memory, which this returns. So
  /// no disk fills, and a forked child does not write over its parent. Null if that fails.
  StdioFile intercept(const std::function<void()>& end_profile) const;

 private:
  int descriptor_;
  dev_t device_;
  ino_t inode_;
};

}  // namespace weft::onnx
