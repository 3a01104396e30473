// Driving a Capture from its start to its file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/child_process.h"
#include "capture/capture.h"
#include "capture/running_program.h"

namespace weft {

/// The status of a command that records, when the recording has failed.
constexpr int kCaptureFailed = 125;

/// Makes the output from a finished capture, and returns what to tell the user. It may throw.
using Deliver = std::function<std::vector<std::string>(Capture&)>;

/// Cleans up after killed recorders, and tells of that. Throws if there is no room for a buffer.
void prepare_to_record(const std::function<void(const std::string&)>& tell);

/// Runs `command`, and records it and its children. `deliver` is called as soon as the recording is
/// complete, which can be long before the command ends. Returns the command's status. Once the
/// command has started, it is never harmed: a failure is printed, the command runs on untraced,
/// and the status is kCaptureFailed. Throws if it could not be started.
int record_command(std::unique_ptr<Capture> capture, const std::vector<std::string>& command,
                   const HeldSignals& signals, const Deliver& deliver);

/// The same with no command, until a signal or the config ends it.
int record_system(Capture& capture, const HeldSignals& signals, const Deliver& deliver);

/// The same for a running program, until a signal or the config ends it, or the program ends.
int record_running(Capture& capture, const RunningProgram& program, const HeldSignals& signals,
                   const Deliver& deliver);

/// The plan for a command, or a running program, or with neither for the system.
CapturePlan plan_for(const std::vector<std::string>& command,
                     const std::optional<RunningProgram>& program);

/// Throws if another recorder has that output, whose work the later would replace.
Ledger claim_output(const std::string& output);

struct Conclusion {
  bool succeeded = false;
  std::vector<std::string> lines;
};

/// Records until the capture is over, a signal asks for that, or `is_done`.
Conclusion record_until(Capture& capture, const HeldSignals& signals,
                        const std::function<bool()>& is_done, const Deliver& deliver);

}  // namespace weft
