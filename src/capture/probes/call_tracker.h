// Pairs the hits of probes into calls.
//
// No return address is replaced, so a call may end without a hit, as by longjmp. The stack pointer
// tells: a call is over once its thread is seen further out on the stack.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/units.h"
#include "format/calls.h"

namespace weft::probes {

/// What a probed instruction is to its function. One with no role is a place that calls return to.
enum Role : uint8_t {
  kEntry = 1,
  kLoopHead = 2,  // with kEntry: the function also jumps here
  kExit = 4,
  kTailCall = 8,  // it may leave for another function, which then returns in its place
  kCatch = 16,    // the entry of the function that every C++ `catch` begins with
};

struct Hit {
  Timestamp time;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t function = 0;
  uint8_t roles = 0;
  uint64_t address = 0;
  uint64_t stack_pointer = 0;
  /// For a hit that has a role: the caller's stack pointer, and where the call will return to.
  uint64_t level = 0;
  uint64_t return_address = 0;
  /// For kTailCall: there is a probe at that address.
  bool return_is_probed = false;
};

struct OpenCall {
  Hit entry;
  uint16_t depth = 0;
  /// No other call of the function is around it.
  bool is_outermost = false;
  /// When it was last known to go on.
  Timestamp seen;
  std::optional<Hit> tail_call;

  // For the listener.
  int64_t frame = format::kNoFrame;
  bool was_reported = false;

  bool may_have_ended() const { return tail_call && !tail_call->return_is_probed; }
};

class CallTracker {
 public:
  struct Listener {
    std::function<void(OpenCall&)> began;
    std::function<void(const OpenCall&, Timestamp end, format::CallEnd)> ended;
  };

  explicit CallTracker(Listener listener) : listener_(std::move(listener)) {}

  /// In order of time.
  void add(const Hit& hit);
  /// The thread has ended, or runs another program.
  void end_thread(uint32_t tid, Timestamp time);
  /// Gives up the calls whose ends will not be seen.
  void abandon_if(Timestamp time, const std::function<bool(const OpenCall&)>& is_lost);
  /// Each thread's from the outside in.
  void for_each_open(const std::function<void(OpenCall&)>& visit);

 private:
  using Stack = std::vector<OpenCall>;

  void enter(Stack& stack, const Hit& hit);
  void leave(Stack& stack, const Hit& hit);
  /// Ends the calls at `level`, and those further in.
  void end_from(Stack& stack, uint64_t level, Timestamp time, format::CallEnd end);
  void drop_from(Stack& stack, uint64_t level);
  void abandon(const OpenCall& call, Timestamp time) const;

  Listener listener_;
  std::unordered_map<uint32_t, Stack> stacks_;
};

}  // namespace weft::probes
