#include "import/load.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/file.h"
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
  if (!is_weft_file(file)) {
    throw Error(path + " is not a Weft recording; make one with weft record");
  }
  return file;
}

}  // namespace

Trace load_trace(std::span<const std::string> paths, const Window& window) {
  std::vector<File> files;
  for (const std::string& path : paths) files.push_back(open_trace(path));
  TraceBuilder builder;
  read_weft_files(files, window, builder);
  return std::move(builder).finish(window);
}

}  // namespace weft
