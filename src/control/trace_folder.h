#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "config/device_config.h"

namespace weft::control {

/// Whether a server could have made a file of that name. None leads out of a folder.
bool is_trace_name(std::string_view name);

/// QID_<n> in an output folder. No trace in it is ever removed or replaced.
class TraceFolder {
 public:
  struct Entry {
    std::string name;
    uint64_t bytes = 0;
  };

  TraceFolder(const std::string& output_folder, uint32_t qid);

  const std::string& path() const { return path_; }

  /// The path of a text file that is not there, and has no .bin either; as qaic-trace-ctl names it.
  std::string new_path(const DeviceSink& sink) const;
  /// A killed server may have left some. Their .bin files have it all.
  void remove_unfinished_texts() const;
  /// The complete ones, oldest first.
  std::vector<Entry> files() const;
  /// Throws unless it is one of those.
  File open(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace weft::control
