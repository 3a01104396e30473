#include "import/load.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "import/text/reader.h"
#include "import/weft/reader.h"
#include "trace/builder.h"

namespace weft {
namespace {

File open_trace(const std::string& path) {
  // Not blocking, in case it is a pipe with no writer.
  File file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (std::filesystem::is_directory(path)) throw Error(path + " is a folder; name a trace in it");
  if (!std::filesystem::is_regular_file(path)) {
    throw Error(path + " is a pipe or device; save the trace to a file first");
  }
  if (file.size() == 0) throw Error(path + " is empty");
  return file;
}

}  // namespace

Trace load_trace(std::span<const std::string> paths, const Window& window) {
  std::vector<File> recordings;
  std::vector<File> logs;
  for (const std::string& path : paths) {
    File file = open_trace(path);
    if (is_weft_file(file)) {
      recordings.push_back(std::move(file));
    } else if (text::is_text_log(file)) {
      logs.push_back(std::move(file));
    } else {
      throw Error(path + " is not a Weft recording; make one with weft record");
    }
  }
  TraceBuilder builder;
  if (logs.empty()) {
    const Window kept = read_weft_files(recordings, window, builder);
    return std::move(builder).finish(kept);
  }
  // A log may move the origin, from which the window counts.
  if (!recordings.empty()) read_weft_files(recordings, Window(), builder);
  text::read_text_logs(logs, builder);
  return std::move(builder).finish(window);
}

}  // namespace weft
