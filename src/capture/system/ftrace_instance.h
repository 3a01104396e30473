#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/system/tracefs_calls.h"
#include "capture/system/tracing_files.h"

namespace weft {

/// A private ftrace instance, which goes when this does. Close its files before that.
class FtraceInstance {
 public:
  /// Throws an Error that says why it cannot be had. `label` is the start of its InstanceName.
  static FtraceInstance create(const std::string& label);
  /// Takes over one that exists.
  static std::optional<FtraceInstance> adopt(const std::string& label);

  std::string path(std::string_view file) const { return folder_ + "/" + std::string(file); }
  /// Empty if it cannot be read.
  std::string read(std::string_view file) const;
  void write(const std::string& file, const std::string& text) const;

  /// Enables the tracepoints that match "GROUP/EVENT", which is a glob. False if there is none.
  bool enable(const std::string& pattern) const;
  /// As "GROUP/EVENT".
  std::vector<std::string> enabled() const;

 private:
  FtraceInstance() = default;

  TracingFiles files_;
  std::string folder_;
  std::unique_ptr<tracefs_instance, void (*)(tracefs_instance*)> instance_{nullptr,
                                                                           weft_tracefs_remove};
};

}  // namespace weft
