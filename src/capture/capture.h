#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "capture/block_writer.h"
#include "capture/capture_folder.h"
#include "capture/capture_report.h"
#include "capture/host_clock.h"
#include "capture/program_source.h"
#include "capture/source_stream.h"
#include "capture/system/system_source.h"
#include "config/capture_config.h"

namespace weft {

/// One recording, from the moment programs can join until its file is complete. It has no thread:
/// whoever drives it calls `poll`. Any call throws if the file cannot be written.
class Capture {
 public:
  Capture(const CaptureConfig& config, const File& output);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  /// Programs that are still running stop tracing.
  ~Capture();

  /// A program joins if it starts with these.
  std::map<std::string, std::string> variables() const;

  /// Moves what is ready, and returns how soon to call again.
  Duration poll();

  Duration age() const { return now() - start_; }

  void finish();

  CaptureReport& report() { return report_; }
  std::vector<std::string> problems() const { return describe_problems(report_, config_, clock_); }

 private:
  void note_start();
  void note_time(format::RecordType type, Timestamp time);
  void admit_arrivals();
  void note_failure(const CaptureFolder::Failure& failure);

  CaptureConfig config_;
  Timestamp start_ = now();
  HostClock clock_;
  format::Settings settings_;
  CaptureFolder folder_;
  BlockWriter writer_;
  SourceStream notes_;
  CaptureReport report_;
  std::list<ProgramSource> programs_;
  std::vector<std::unique_ptr<SystemSource>> system_;
  uint32_t sources_ = 0;
  Timestamp next_sync_ = 0;
  Timestamp next_flush_;
};

}  // namespace weft
