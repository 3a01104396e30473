#include "control/trace_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <filesystem>

#include "config/config_file.h"
#include "control/refusal.h"

namespace weft::control {

namespace fs = std::filesystem;

bool is_trace_name(std::string_view name) {
  return name.starts_with("trace_Over") && !name.ends_with(".partial") &&
         std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
         });
}

TraceFolder::TraceFolder(const std::string& output_folder, uint32_t qid)
    : path_((fs::path(output_folder) / fmt::format("QID_{}", qid)).lexically_normal()) {}

std::string TraceFolder::new_path(const DeviceSink& sink) const {
  std::error_code shows_in_the_file;
  fs::create_directories(path_, shows_in_the_file);
  // A second trace within a second takes the next, whatever their sinks: names sort by it.
  for (std::time_t time = std::time(nullptr);; ++time) {
    std::tm local{};
    char stamp[32];
    std::strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime_r(&time, &local));
    const auto path = [&](bool over_diag) {
      return fmt::format("{}/trace_Over{}_{}", path_, over_diag ? "Diag" : "Pcie", stamp);
    };
    const auto is_taken = [&](const char* ending) {
      return fs::exists(fs::symlink_status(path(true) + ending)) ||
             fs::exists(fs::symlink_status(path(false) + ending));
    };
    if (std::ranges::none_of(std::array{"", ".bin", ".bin.partial", "-recovered.weft"}, is_taken))
      return path(sink.needs_read());
  }
}

void TraceFolder::remove_unfinished_texts() const {
  std::error_code ignored;
  for (const Entry& trace : files()) {
    if (trace.name.ends_with(".bin"))
      fs::remove((path_ / fs::path(trace.name)).replace_extension(".partial"), ignored);
  }
}

std::vector<TraceFolder::Entry> TraceFolder::files() const {
  std::vector<Entry> entries;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, missing)) {
    const std::string name = entry.path().filename();
    if (is_trace_name(name) && fs::is_regular_file(entry.symlink_status(missing)))
      entries.push_back({name, entry.file_size(missing)});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return entry.name.substr(std::min(entry.name.size(), sizeof "trace_OverDiag"));
  });
  return entries;
}

File TraceFolder::open(const std::string& name) const {
  if (!is_trace_name(name))
    throw UsageError(excerpt(name) + " is not the name of a trace; weft ctl status gives those");
  const File folder(::open(path_.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), path_);
  File file(
      openat(folder.descriptor(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
      name);
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode))
    throw NotFound(
        fmt::format("{} has no trace {}; weft ctl status gives their names", path_, name));
  return file;
}

}  // namespace weft::control
