#pragma once

#include <string>

#include "remote/protocol.h"
#include "remote/ssh.h"

namespace weft::remote {

/// Turns the shell at the other end into an agent that has its whole kit and waits for a job. The
/// kit goes under `folder`, unless that is empty. Returns what follows the agent's hello.
FrameReader start_agent(Ssh& ssh, const std::string& folder, Duration link_timeout);

}  // namespace weft::remote
