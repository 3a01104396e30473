#include "import/xrt/run_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/error.h"
#include "import/xrt/cells.h"
#include "import/xrt/json_files.h"
#include "import/xrt/sectioned_csv.h"

namespace weft::xrt {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 5> kTypesRead = {
    "VP_TRACE", "PROFILE_SUMMARY", "AIE_EVENT_TRACE", "AIE_EVENT_RUNTIME_CONFIG",
    "AIE_EVENT_TRACE_TIMESTAMPS"};

bool holds_packets(FileKind kind) {
  return kind == FileKind::kAieText || kind == FileKind::kAieWords;
}

/// The regular files of a folder, by plain name. Of a file and its compressed copy, the former.
std::map<std::string, std::string> list_folder(const fs::path& folder) {
  std::map<std::string, std::string> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (!entry.is_regular_file(ignored)) continue;
    const std::string path = (folder / entry.path().filename()).string();
    std::string& known = files[plain_name(path)];
    if (known.empty() || path < known) known = path;
  }
  return files;
}

/// "2-device_trace_0.csv" is part 2 of "device_trace_0.csv".
std::pair<std::string, uint32_t> series_and_part(const std::string& name) {
  const size_t dash = name.find('-');
  const auto part = parse_as<uint32_t>(std::string_view(name).substr(0, dash));
  if (dash == std::string::npos || !part || *part < 2) return {name, 1};
  return {name.substr(dash + 1), *part};
}

class Finder {
 public:
  Finder(const fs::path& folder, RunBuilder& run)
      : folder_(folder), present_(list_folder(folder)), run_(run) {}

  void take_folder() {
    std::vector<RunFile> files;
    for (const auto& [name, path] : present_) {
      files.push_back({path, kind_of_file(path)});
      if (files.back().kind == FileKind::kRunSummary) consider_summary(path);
    }
    take_listed();
    for (const RunFile& file : files) {
      const std::string name = plain_name(file.path);
      const bool is_stray = file.kind == FileKind::kForeign ||
                            (file.kind == FileKind::kBlank && name.find("trace") == name.npos);
      if (is_stray || taken_.contains(name)) continue;
      // Packets have no PID to tell their run by.
      if (summary_ && holds_packets(file.kind)) {
        run_.note("xrt_file_of_other_run", file.path, "the run summary does not list it");
      } else {
        take(file);
      }
    }
  }

  void take_given(const std::string& path) {
    const FileKind kind = kind_of_file(path);
    if (kind == FileKind::kSectionedCsv && !pid_) pid_ = read_csv_header(path).pid;
    if (kind != FileKind::kRunSummary) return take({path, kind});
    consider_summary(path);
    summary_ ? take_listed() : take_folder();
  }

  RunFiles finish() {
    take_companions();
    RunFiles files;
    add_series(files);
    for (const auto& [name, file] : taken_) {
      if (holds_packets(file.kind)) files.aie_packets.push_back(file);
      if (file.kind == FileKind::kAieConfig) files.aie_configs.push_back(file.path);
      if (file.kind == FileKind::kAieTimestamps) files.aie_timestamps.push_back(file.path);
      if (file.kind == FileKind::kProfileSummary && !is_summary_stale_ && !files.profile_summary) {
        files.profile_summary = file.path;
      }
    }
    if (files.series.empty() && files.aie_packets.empty() && files.aie_timestamps.empty()) fail();
    for (const auto& [name, file] : taken_) note_fault_of(file);
    return files;
  }

 private:
  void take(const RunFile& file) { taken_.emplace(plain_name(file.path), file); }

  /// Of several, the newest counts.
  void consider_summary(const std::string& path) {
    if (!summaries_seen_.insert(plain_name(path)).second) return;
    try {
      RunSummary summary = read_run_summary(path);
      if (summary_ && summary_->written_ms >= summary.written_ms) return;
      summary_ = std::move(summary);
      summary_path_ = path;
    } catch (const Error& error) {
      run_.note("xrt_run_summary_unreadable", path, error.what());
    }
  }

  void take_listed() {
    if (!summary_) return;
    for (const auto& [listed, type] : std::exchange(summary_->files, {})) {
      // Only the last part of a name counts, so none can lead out of the folder.
      const auto found = present_.find(plain_name(listed));
      if (std::ranges::find(kTypesRead, type) == kTypesRead.end()) {
        run_.builder.count("xrt_file_of_other_type");
      } else if (found == present_.end()) {
        missing_.insert(plain_name(listed));
        run_.note("xrt_file_missing", summary_path_, plain_name(listed));
      } else if (!taken_.contains(found->first)) {
        take({found->second, kind_of_file(found->second)});
      }
    }
  }

  /// A CSV brings the rest of its series, and packets bring what names and places them.
  void take_companions() {
    std::set<std::string> series;
    bool has_packets = false;
    for (const auto& [name, file] : taken_) {
      if (file.kind == FileKind::kSectionedCsv) series.insert(series_and_part(name).first);
      has_packets |= holds_packets(file.kind);
    }
    for (const auto& [name, path] : present_) {
      const bool belongs = series.contains(series_and_part(name).first) ||
                           (has_packets && name.starts_with("aie_event_"));
      if (belongs && !taken_.contains(name)) take({path, kind_of_file(path)});
    }
  }

  /// That of a CSV which the user named; else the summary's; else that of the newest CSV.
  void choose_pid(const std::map<std::string, CsvHeader>& headers) {
    if (headers.empty()) return;
    const auto pid_of = [](const auto& entry) { return entry.second.pid; };
    const auto time_of = [](const auto& entry) { return entry.second.generated_on; };
    const std::optional<int64_t> listed = summary_ ? summary_->pid : std::nullopt;
    if (!pid_ && std::ranges::find(headers, listed, pid_of) != headers.end()) pid_ = listed;
    if (!pid_) pid_ = pid_of(*std::ranges::max_element(headers, {}, time_of));
    is_summary_stale_ = listed && pid_ && listed != pid_;
    if (is_summary_stale_) note_other_pid(summary_path_, *listed);
  }

  void note_other_pid(const std::string& path, int64_t pid) {
    run_.note("xrt_file_of_other_run", path,
              fmt::format("its PID is {}, and the run's is {}", pid, *pid_));
  }

  void add_series(RunFiles& files) {
    std::map<std::string, CsvHeader> headers;
    for (const auto& [name, file] : taken_) {
      if (file.kind == FileKind::kSectionedCsv) headers[file.path] = read_csv_header(file.path);
    }
    choose_pid(headers);
    files.pid = pid_;

    std::map<std::string, std::map<uint32_t, std::string>> all;
    for (const auto& [path, header] : headers) {
      if (header.pid && pid_ && header.pid != pid_) {
        note_other_pid(path, *header.pid);
        continue;
      }
      const auto [series, part] = series_and_part(plain_name(path));
      all[series][part] = path;
    }
    for (const auto& [series, parts] : all) {
      std::vector<std::string>& paths = files.series.emplace_back();
      uint32_t due = 1;
      for (const auto& [part, path] : parts) {
        const std::string name = due == 1 ? series : fmt::format("{}-{}", due, series);
        const bool is_told = taken_.contains(name) || missing_.contains(name);
        if (part != due && !is_told) run_.note("xrt_file_missing", path, name + " comes before it");
        paths.push_back(path);
        due = part + 1;
      }
    }
  }

  void note_fault_of(const RunFile& file) {
    if (file.kind == FileKind::kOldTimeline) run_.note("xrt_file_old_format", file.path);
    if (file.kind == FileKind::kForeign) run_.note("xrt_file_unreadable", file.path);
    if (file.kind != FileKind::kBlank) return;
    if (plain_name(file.path).starts_with("aie_trace")) {
      run_.builder.count("xrt_aie_stream_unused");
    } else {
      run_.note("xrt_file_empty", file.path);
    }
  }

  [[noreturn]] void fail() const {
    const auto first_of = [&](FileKind kind) -> const std::string* {
      const auto found =
          std::ranges::find(taken_, kind, [](const auto& entry) { return entry.second.kind; });
      return found == taken_.end() ? nullptr : &found->second.path;
    };
    if (const std::string* path = first_of(FileKind::kOldTimeline)) {
      constexpr Repair kOld("xrt_file_old_format");
      throw Error(fmt::format("{}: {}; {}", *path, kOld.words, kOld.remedy));
    }
    if (!missing_.empty()) {
      throw Error(fmt::format("{} lists {}, which is missing; copy the whole folder of the run",
                              summary_path_, *missing_.begin()));
    }
    if (const std::string* path = first_of(FileKind::kBlank)) throw Error(*path + " is empty");
    if (const std::string* path = first_of(FileKind::kProfileSummary)) {
      throw Error(*path +
                  " is XRT's Profile Summary, which has statistics and no events; give the folder "
                  "of a run that had host_trace or device_trace in its xrt.ini");
    }
    if (const std::string* path = first_of(FileKind::kAieConfig)) {
      throw Error(*path + " only names AI Engine events; give the folder with the aie_trace files");
    }
    throw Error(fmt::format("{} has no trace of XRT's; set host_trace or device_trace in xrt.ini",
                            folder_.empty() ? "." : folder_.string()));
  }

  fs::path folder_;
  std::map<std::string, std::string> present_;
  RunBuilder& run_;
  std::map<std::string, RunFile> taken_;
  std::set<std::string> missing_;
  std::set<std::string> summaries_seen_;
  std::optional<RunSummary> summary_;
  std::string summary_path_;
  bool is_summary_stale_ = false;
  std::optional<int64_t> pid_;
};

bool is_xrt_file(const std::string& path) {
  const FileKind kind = kind_of_file(path);
  return kind != FileKind::kForeign && kind != FileKind::kBlank;
}

}  // namespace

bool is_run_or_part_of_one(const std::string& path) {
  if (!fs::is_directory(path)) return is_xrt_file(path);
  return std::ranges::any_of(list_folder(path),
                             [](const auto& entry) { return is_xrt_file(entry.second); });
}

RunFiles find_run_files(std::span<const std::string> paths, RunBuilder& run) {
  const fs::path first = paths.front();
  Finder finder(fs::is_directory(first) ? first : first.parent_path(), run);
  bool has_folder = false;
  for (const std::string& path : paths) {
    if (fs::is_directory(path)) {
      has_folder = true;
    } else {
      finder.take_given(path);
    }
  }
  if (has_folder) finder.take_folder();
  return finder.finish();
}

std::string plain_name(const std::string& path) {
  const fs::path name = fs::path(path).filename();
  const bool is_packed = name.extension() == ".gz" || name.extension() == ".zst";
  return (is_packed ? name.stem() : name).string();
}

}  // namespace weft::xrt
