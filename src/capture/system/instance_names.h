// An ftrace instance belongs to the kernel, and outlives its recorder's container. So its name says
// where to look for that recorder's ledger: LABEL@PID_NAMESPACE@dev@shm.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

struct InstanceName {
  /// What the ledger calls it.
  std::string label;
  uint64_t pid_namespace = 0;
  std::string runtime_folder;

  /// For an instance that this process is to make.
  static InstanceName of_own(const std::string& label);
  /// Nothing for another tracer's.
  static std::optional<InstanceName> parse(std::string_view text);
  static std::string_view label_in(std::string_view text) { return text.substr(0, text.find('@')); }

  /// Only the label, if the whole would be too long for a file's name.
  std::string text() const;
};

}  // namespace weft
