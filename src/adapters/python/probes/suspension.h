// Where a frame's coroutine, or one of its tasks, is suspended. See trace/await_facts.h.
//
// An await suspends a chain of coroutines. They yield one after the other, the innermost first, and
// each passes on the same object. So the chain is known without a look into any of them.
#pragma once

#include <vector>

#include "adapters/python/probes/calls.h"

namespace weft::python::probes {

class Suspension {
 public:
  /// A coroutine yields `value`, within the outermost or as that.
  void add(const AwaitingCall& call, PyObject* value);
  /// The outermost has yielded.
  void begin(CallId outermost);
  /// States it in the trace, if it was an await. A scope of `frame` must be open.
  void state(const void* frame) const;
  /// Null if it is no await.
  CallId innermost() const { return chain_.empty() ? nullptr : chain_.front().id; }

  // An exception goes straight to the innermost coroutine. One that catches it may await anew,
  // though its callers never ran.
  /// That coroutine runs. If it is in the chain, those that it awaited are over.
  void note_running(CallId id);
  bool is_running(CallId id) const { return running_ < chain_.size() && chain_[running_].id == id; }
  /// The running one has yielded.
  void begin_anew();

 private:
  /// Both have the innermost first.
  std::vector<AwaitingCall> chain_;
  std::vector<AwaitingCall> yielded_;
  /// What the latter passed on, and its type. They are only compared, and may have been freed.
  std::pair<const void*, const void*> value_;
  size_t running_ = 0;
  uint64_t since_ns_ = 0;
};

/// Whether a call of `function` that yields `value` awaits, and does not hand out an item.
bool is_await(const Function& function, PyObject* value);

}  // namespace weft::python::probes
