#pragma once

#include <optional>
#include <string>

#include "capture/files/local_files.h"
#include "remote/protocol.h"
#include "remote/ssh.h"

namespace weft::remote {

/// What has come of a job.
struct Arrival {
  /// Nothing if the link failed first.
  std::optional<int> status;
  /// Nothing if the recording was not completed.
  std::optional<Outcome> outcome;
  /// What went wrong with the link.
  std::string failure;
  uint64_t trace_bytes = 0;
};

/// Gives the job to the agent, and stands in for its terminal and its disk until it ends.
Arrival run_job(Ssh& ssh, FrameReader frames, const Job& job, LocalFiles& files,
                const HeldSignals& signals);

}  // namespace weft::remote
