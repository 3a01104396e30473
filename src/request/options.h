// How options are declared. The command line takes them from its words, and the Python package from
// keyword arguments.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"

namespace weft {

class Options {
 public:
  virtual ~Options() = default;

  /// `names` is like "-o,--output".
  virtual void flag(const std::string& names, const std::string& help, bool& target) = 0;
  /// Calls `take` for each use, in the order of the command line. It may throw UsageError.
  virtual void value(const std::string& names, const std::string& placeholder,
                     const std::string& help, std::function<void(const std::string&)> take) = 0;
  /// Any number of operands, among the options.
  virtual void operands(const std::string& name, const std::string& help,
                        std::vector<std::string>& target, bool required) = 0;
  /// Everything after "--", untouched.
  virtual void command_line(std::vector<std::string>& target) = 0;
};

/// For an option whose value is kept as it is.
inline auto stored_in(std::string& target) {
  return [&target](const std::string& text) { target = text; };
}

/// Calls `take`, and puts the option's name before any complaint.
inline void give_value(const std::string& name, const std::function<void(const std::string&)>& take,
                       const std::string& text) {
  try {
    take(text);
  } catch (const UsageError& error) {
    throw UsageError(name + ": " + error.what());
  }
}

inline constexpr const char* kOutOfMemory =
    "out of memory; read a part of the trace with --from and --to";

}  // namespace weft
