#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "capture/system/tracefs_calls.h"

namespace weft {

/// A private ftrace instance, which goes when this does. Close its files before that. Where
/// tracefs is not mounted, it uses a mount that is attached nowhere and ends with the process.
class FtraceInstance {
 public:
  /// Throws an Error that says why it cannot be had.
  static FtraceInstance create(const std::string& name);
  /// Takes over one that exists.
  static std::optional<FtraceInstance> adopt(const std::string& name);

  std::string path(std::string_view file) const { return folder_ + "/" + std::string(file); }
  /// Empty if it cannot be read.
  std::string read(std::string_view file) const;
  void write(const std::string& file, const std::string& text) const;

  /// Enables the tracepoints that match "GROUP/EVENT", which is a glob. False if there is none.
  bool enable(const std::string& pattern) const;
  /// As "GROUP/EVENT".
  std::vector<std::string> enabled() const;

 private:
  explicit FtraceInstance(const std::string& name);

  File mount_;
  std::string root_;
  std::string folder_;
  std::unique_ptr<tracefs_instance, void (*)(tracefs_instance*)> instance_{nullptr,
                                                                           weft_tracefs_remove};
};

}  // namespace weft
