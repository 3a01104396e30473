#include "capture/probes/call_tracker.h"

#include <algorithm>
#include <ranges>

namespace weft::probes {
namespace {

using format::CallEnd;

/// Whether an entry at the level of the innermost call was reached from that call by a jump.
/// `same` is the call of the entered function at that level, if there is one.
bool was_jumped_to(const Hit& hit, const OpenCall& innermost, const OpenCall* same) {
  if (innermost.entry.level != hit.level || innermost.entry.return_address != hit.return_address)
    return false;
  if (!innermost.tail_call) return same != nullptr && (hit.roles & kLoopHead) != 0;
  return !innermost.may_have_ended() || same == nullptr || same->entry.address != hit.address;
}

}  // namespace

void CallTracker::add(const Hit& hit) {
  Stack& stack = stacks_[hit.tid];
  if ((hit.roles & kCatch) != 0) return end_from(stack, hit.level, hit.time, CallEnd::kThrew);
  drop_from(stack, hit.stack_pointer - 1);
  // A probe of any role may lie where a call returns to.
  if (!stack.empty() && stack.back().entry.level == hit.stack_pointer &&
      stack.back().entry.return_address == hit.address) {
    end_from(stack, hit.stack_pointer, hit.time, CallEnd::kReturned);
  }
  if ((hit.roles & kEntry) != 0) enter(stack, hit);
  if ((hit.roles & (kExit | kTailCall)) != 0) leave(stack, hit);
  if (!stack.empty() && !stack.back().may_have_ended()) stack.back().seen = hit.time;
}

void CallTracker::enter(Stack& stack, const Hit& hit) {
  drop_from(stack, hit.level - 1);
  const auto is_of_function = [&](const OpenCall& call) {
    return call.entry.function == hit.function;
  };
  OpenCall* same = nullptr;
  for (auto call = stack.rbegin(); call != stack.rend() && call->entry.level == hit.level; ++call) {
    if (is_of_function(*call)) same = &*call;
  }
  if (stack.empty() || !was_jumped_to(hit, stack.back(), same)) {
    drop_from(stack, hit.level);
  } else if (same != nullptr) {
    if (same == &stack.back()) same->tail_call.reset();
    return;
  }
  const bool is_nested = std::ranges::any_of(std::views::reverse(stack), [&](const OpenCall& call) {
    return is_of_function(call) && !call.may_have_ended();
  });
  stack.push_back({.entry = hit,
                   .depth = static_cast<uint16_t>(std::min<size_t>(stack.size(), UINT16_MAX)),
                   .is_outermost = !is_nested,
                   .seen = hit.time});
  listener_.began(stack.back());
}

void CallTracker::leave(Stack& stack, const Hit& hit) {
  drop_from(stack, hit.level - 1);
  if (stack.empty() || stack.back().entry.level != hit.level) return;
  OpenCall& call = stack.back();
  if (call.entry.return_address != hit.return_address ||
      (call.entry.function != hit.function && !call.tail_call)) {
    drop_from(stack, hit.level);
  } else if ((hit.roles & kExit) != 0) {
    end_from(stack, hit.level, hit.time, CallEnd::kReturned);
  } else {
    call.tail_call = hit;
    call.seen = hit.time;
  }
}

void CallTracker::end_from(Stack& stack, uint64_t level, Timestamp time, CallEnd end) {
  for (; !stack.empty() && stack.back().entry.level <= level; stack.pop_back()) {
    if (end == CallEnd::kThrew && stack.back().may_have_ended()) {
      abandon(stack.back(), time);
    } else {
      listener_.ended(stack.back(), time, end);
    }
  }
}

void CallTracker::drop_from(Stack& stack, uint64_t level) {
  while (!stack.empty() && stack.back().entry.level <= level) {
    const Timestamp seen = stack.back().seen;
    abandon(stack.back(), seen);
    stack.pop_back();
    if (!stack.empty()) stack.back().seen = std::max(stack.back().seen, seen);
  }
}

void CallTracker::abandon(const OpenCall& call, Timestamp time) const {
  listener_.ended(call, call.may_have_ended() ? call.seen : time, CallEnd::kUnseen);
}

void CallTracker::end_thread(uint32_t tid, Timestamp time) {
  const auto stack = stacks_.extract(tid);
  if (stack.empty()) return;
  for (const OpenCall& call : std::views::reverse(stack.mapped())) abandon(call, time);
}

void CallTracker::abandon_if(Timestamp time, const std::function<bool(const OpenCall&)>& is_lost) {
  for (auto& [tid, stack] : stacks_) {
    for (const OpenCall& call : std::views::reverse(stack)) {
      if (is_lost(call)) abandon(call, time);
    }
    std::erase_if(stack, is_lost);
  }
  std::erase_if(stacks_, [](const auto& entry) { return entry.second.empty(); });
}

void CallTracker::for_each_open(const std::function<void(OpenCall&)>& visit) {
  for (auto& [tid, stack] : stacks_) std::ranges::for_each(stack, visit);
}

}  // namespace weft::probes
