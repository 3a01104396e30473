// Calling weft-agent, which records a program that has no recorder.
#pragma once

#include <initializer_list>

namespace weft::sdk {

enum class AgentReply {
  kMissing,
  kFailed,  // and it has said why
  kReady,
};

/// Runs `weft-agent attach`, with at most 4 arguments, and waits until it is ready. If it records,
/// it goes on by itself, and is no child of ours. With `set_variables`, those that it replies
/// with become part of our environment.
AgentReply call_agent(std::initializer_list<const char*> arguments, bool set_variables);

}  // namespace weft::sdk
