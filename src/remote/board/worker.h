// The process on a board that records, for as long as its session lasts.
#pragma once

#include <string>

#include "base/child_process.h"
#include "base/file.h"
#include "config/capture_config.h"
#include "remote/protocol.h"

namespace weft::remote {

struct Worker {
  const Job& job;
  /// Of the job's options.
  CaptureConfig config;
  /// In memory, and removed afterwards.
  std::string scratch_folder;
  const HeldSignals& signals;
  /// To the workstation. A write waits while the link is behind.
  const File& uplink;

  void send(FrameType type, std::string_view payload = "") const {
    uplink.write(encode_frame(type, payload));
  }
};

/// Each returns the status of `weft remote`, and may throw.
int record_with_weft(Worker& worker);
int record_with_tracebox(Worker& worker);

}  // namespace weft::remote
