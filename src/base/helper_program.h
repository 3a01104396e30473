// Programs that work for us, unlike the user's command.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace weft {

struct Pipe {
  File reading;
  File writing;

  /// Its ends have `name` in their errors.
  static Pipe make(const std::string& name);
};

/// It has no name, and never fills as a pipe would.
File memory_file();

/// With these as its standard input, output and error. It is spared the signals that ask us to
/// stop, if `shielded`. Throws LaunchError.
pid_t start_helper(std::vector<std::string> words, std::array<int, 3> descriptors, bool shielded);

struct HelperResult {
  /// As a shell gives it.
  int status = 0;
  /// Standard output and error together.
  std::string output;

  /// Of the output, for a message.
  std::string last_line() const;
};

/// Waits for it, but not for a daemon that it leaves. After 40 s, it is killed.
HelperResult run_helper(std::vector<std::string> words, std::string_view input = "");

}  // namespace weft
