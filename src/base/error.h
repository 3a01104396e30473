#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft {

/// A failure to show to the user. The message says what, where, and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The user asked for something that makes no sense.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// "`what`: No such file or directory"
Error system_error(std::string_view what, int code = errno);

/// Prints "weft: `message`" on stderr, with control characters made visible.
void warn(std::string_view message);

}  // namespace weft
