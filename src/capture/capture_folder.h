#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/capture_config.h"
#include "format/buffer.h"

namespace weft {

/// What the programs are told. Throws UsageError for rules that do not fit.
format::Settings make_settings(const CaptureConfig& config, uint64_t clock);

/// The folder in shared memory through which programs join a capture; see format/buffer.h.
class CaptureFolder {
 public:
  /// A process that found no memory for a buffer.
  struct Failure {
    uint64_t pid = 0;
    int error = 0;
  };

  struct Arrivals {
    std::vector<std::string> buffers;
    std::vector<Failure> failures;
  };

  /// Throws if there is no room even for the smallest buffer.
  explicit CaptureFolder(const format::Settings& settings);
  CaptureFolder(const CaptureFolder&) = delete;
  CaptureFolder& operator=(const CaptureFolder&) = delete;
  ~CaptureFolder();

  const std::string& path() const { return path_; }

  /// What has come since the last call, oldest first.
  Arrivals take_arrivals();
  void remove_buffer(const std::string& path);
  /// No more programs join.
  void close() const;

 private:
  void remove_all() const;

  std::string root_;
  std::string path_;
  std::set<std::string> known_buffers_;
};

}  // namespace weft
