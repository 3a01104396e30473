#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::onnx {

/// An entry of the runtime's profile that tells of an operator, or of a whole run.
struct ProfileEvent {
  bool is_run = false;
  uint32_t tid = 0;
  /// From the start of the profile. Both are rounded down.
  int64_t ts_us = 0;
  int64_t dur_us = 0;
  std::string node;
  std::string op_type;
  std::string provider;

  /// The profile looks like JSON, but the runtime escapes nothing in it, so one quote in the name
  /// of a node would stop a JSON parser.
  static std::optional<ProfileEvent> parse(std::string_view line);
  /// False if the entry goes on in the next line.
  static bool is_whole(std::string_view entry);
};

}  // namespace weft::onnx
