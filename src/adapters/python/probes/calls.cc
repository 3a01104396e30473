#include "adapters/python/probes/calls.h"

#include <mutex>
#include <unordered_map>
#include <vector>

#include "adapters/python/probes/event_loop.h"
#include "adapters/python/probes/greenlets.h"
#include "adapters/python/probes/suspension.h"
#include "adapters/python/thread_names.h"
#include "format/calls.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" {
PyAPI_DATA(PyTypeObject) PyCoro_Type;
}

namespace weft::python::probes {
namespace {

struct Call {
  CallId id = nullptr;
  Function* function = nullptr;
  Verdict verdict;
  /// The one that it works for, if any.
  std::shared_ptr<Frame> frame;
  bool is_frame = false;
  const void* watch = nullptr;
  Suspension suspension;

  // While it runs.
  weft_scope frame_scope{};
  weft_scope slice{};
  Call* outer = nullptr;

  bool is_task() const { return frame && !is_frame && function->kind == Function::kCoroutine; }
};

/// What no thread is running.
struct Waiting {
  /// For interpreters without a GIL. No Python code runs under it, so no thread forks meanwhile.
  std::mutex mutex;
  std::unordered_map<CallId, std::unique_ptr<Call>> calls;
  /// Those of the calls that await, by the innermost coroutine that they wait in.
  std::unordered_map<CallId, CallId> awaiting;
  /// By greenlet, the innermost first.
  std::unordered_map<const void*, std::vector<std::unique_ptr<Call>>> stacks;
  /// Work that has been handed over, and has not begun.
  std::unordered_map<const void*, std::shared_ptr<Frame>> work;

  template <typename Map>
  Map::mapped_type take(Map& map, const void* key) {
    const std::scoped_lock lock(mutex);
    auto node = map.extract(key);
    return node ? std::move(node.mapped()) : typename Map::mapped_type();
  }
};

/// Never freed, since a daemon thread may run during the exit.
Waiting* waiting = new Waiting;
/// The calls that this thread is running, which it owns.
thread_local Call* innermost_call;
/// A suspended call, while this thread runs the coroutines within it to handle an exception.
thread_local CallId interrupted_call;

bool is_within_call_for(const Fit& fit) {
  for (const Call* call = innermost_call; call != nullptr; call = call->outer) {
    const Fit* other = call->verdict.for_frames;
    if (other != nullptr && other->wish == fit.wish && other->rank == fit.rank) return true;
  }
  return false;
}

const Call* innermost_in_frame() {
  const Call* call = innermost_call;
  while (call != nullptr && !(call->frame && call->frame->is_open())) call = call->outer;
  return call;
}

void begin_stretch(std::unique_ptr<Call> call) {
  call->frame_scope = call->slice = {};
  const bool is_off = call->function->is_off.load(std::memory_order_relaxed);
  if (call->frame && call->frame->is_open() && !is_off)
    call->frame_scope = weft_frame_scope_begin(call->frame->handle());
  if (call->verdict.is_slice && !is_off) {
    call->slice = WEFT_BEGIN_DYNAMIC(format::kCallCategory, call->function->candidate.name.c_str());
    count_stretch(*call->function);
  }
  call->outer = innermost_call;
  innermost_call = call.release();
}

/// `frame` is the one that handed it over, if any.
bool start_for(CallId id, Function& function, std::shared_ptr<Frame> frame) {
  const Verdict verdict = function.is_off.load(std::memory_order_relaxed)
                              ? Verdict()
                              : judge_call(function.candidate, function.was_passed_over);
  if (!verdict.is_slice && !(frame && frame->is_open())) return false;
  const bool is_frame = verdict.for_frames != nullptr && !is_within_call_for(*verdict.for_frames);
  if (is_frame) {
    repeat_thread_name();
    frame = std::make_shared<Frame>(*verdict.for_frames);
  }
  ++function.calls;
  follow_greenlets();
  begin_stretch(std::make_unique<Call>(Call{id, &function, verdict, std::move(frame), is_frame}));
  return true;
}

void end_stretch(const Call& call) {
  weft_scope_end(call.slice);
  weft_scope_end(call.frame_scope);
}

void end_call(const Call& call) {
  if (call.is_frame) call.frame->end();
  --call.function->calls;
}

/// It is the innermost, unless the thread has switched its stack unseen.
std::unique_ptr<Call> take_running(CallId id) {
  Call** link = &innermost_call;
  while (*link != nullptr && (*link)->id != id) link = &(*link)->outer;
  return std::unique_ptr<Call>(*link != nullptr ? std::exchange(*link, (*link)->outer) : nullptr);
}

/// These three need the mutex.
void list_await(const Call& call) {
  const CallId innermost = call.suspension.innermost();
  if (innermost != nullptr && innermost != call.id) waiting->awaiting[innermost] = call.id;
}

void unlist_await(const Call& call) { waiting->awaiting.erase(call.suspension.innermost()); }

Call* find_interrupted() {
  const auto entry = waiting->calls.find(interrupted_call);
  if (entry != waiting->calls.end()) return entry->second.get();
  interrupted_call = nullptr;
  return nullptr;
}

std::unique_ptr<Call> take_suspended(CallId id) {
  const std::scoped_lock lock(waiting->mutex);
  auto node = waiting->calls.extract(id);
  if (node) unlist_await(*node.mapped());
  return node ? std::move(node.mapped()) : nullptr;
}

bool is_any_suspended() {
  const std::scoped_lock lock(waiting->mutex);
  return !waiting->calls.empty();
}

void note_running_after_exception(CallId id) {
  const std::scoped_lock lock(waiting->mutex);
  if (Call* call = find_interrupted()) call->suspension.note_running(id);
}

void note_await_after_exception(const AwaitingCall& inner, PyObject* yielded) {
  const std::scoped_lock lock(waiting->mutex);
  Call* call = find_interrupted();
  if (call == nullptr) return;
  call->suspension.add(inner, yielded);
  if (!call->suspension.is_running(inner.id)) return;
  interrupted_call = nullptr;
  if (!call->frame->is_open() || call->function->is_off.load(std::memory_order_relaxed)) return;
  WEFT_FRAME_SCOPE(call->frame->handle());
  call->suspension.state(call->frame.get());
  call->suspension.begin_anew();
  list_await(*call);
}

}  // namespace

bool start_call(CallId id, Function& function) {
  if (function.kind == Function::kPlain) return start_for(id, function, nullptr);
  // An earlier call at this address has ended unseen. Its frame stays incomplete.
  take_suspended(id);
  return start_for(id, function, waiting->take(waiting->work, id));
}

bool start_hand_over(CallId id, Function& function, const void* work) {
  switch (function.hand_over->kind) {
    case HandOver::kRunsJob: return start_for(id, function, waiting->take(waiting->work, work));
    case HandOver::kMakesJob: hand_over_work(work); break;
    case HandOver::kMakesCallback: note_new_callback(work); break;
    case HandOver::kRunsCallback: note_running_callback(work); break;
    case HandOver::kPolls:
      if (is_any_suspended()) state_poll();
      break;
    case HandOver::kStartsTask: break;
  }
  return function.is_wanted() && start_call(id, function);
}

bool resume_call(CallId id) {
  std::unique_ptr<Call> call = take_suspended(id);
  if (interrupted_call != nullptr) note_running_after_exception(id);
  if (!call) return false;
  begin_stretch(std::move(call));
  if (innermost_call->frame_scope.id_ != 0)
    innermost_call->suspension.state(innermost_call->frame.get());
  return true;
}

bool throw_into_call(CallId id) {
  // A task that is cancelled before it starts does no work.
  waiting->take(waiting->work, id);
  if (const CallId outermost = waiting->take(waiting->awaiting, id)) interrupted_call = outermost;
  return resume_call(id);
}

bool follows_awaits() { return interrupted_call != nullptr || innermost_in_frame() != nullptr; }

void note_await(const AwaitingCall& inner, PyObject* yielded) {
  for (Call* call = innermost_call; call != nullptr; call = call->outer) {
    if (!call->frame) continue;
    call->suspension.add(inner, yielded);
    // A task that starts at once, within its maker, does not suspend that.
    if (call->is_task()) return;
  }
  if (interrupted_call != nullptr) note_await_after_exception(inner, yielded);
}

Exit exit_by(PyObject* exception) {
  return PyErr_GivenExceptionMatches(exception, PyExc_GeneratorExit) != 0 ? Exit::kReturns
                                                                          : Exit::kRaises;
}

void leave_call(CallId id, Exit exit) {
  std::unique_ptr<Call> call = take_running(id);
  if (!call) return;
  if (exit == Exit::kRaises && call->slice.id_ != 0)
    WEFT_INSTANT_DYNAMIC(format::kCallCategory, format::kThrewInstant);
  if (exit == Exit::kYields) call->suspension.begin(id);
  // A task that ends at once, within its maker, is awaited by nothing yet.
  if (exit != Exit::kYields && call->is_task() && innermost_in_frame() == nullptr)
    note_end_of_task(call->frame.get());
  end_stretch(*call);
  // A task that outlives its frame is of no more concern.
  if (exit != Exit::kYields || !(call->verdict.is_slice || call->frame->is_open()))
    return end_call(*call);
  const std::scoped_lock lock(waiting->mutex);
  list_await(*call);
  waiting->calls[id] = std::move(call);
}

void set_watch(const void* watch) { innermost_call->watch = watch; }

void end_watched_call(CallId id, const void* watch) {
  const std::scoped_lock lock(waiting->mutex);
  const auto entry = waiting->calls.find(id);
  if (entry == waiting->calls.end() || entry->second->watch != watch) return;
  end_call(*entry->second);
  unlist_await(*entry->second);
  waiting->calls.erase(entry);
}

Ref frame_to_hand_over(PyObject* coroutine) {
  if (coroutine == nullptr || innermost_in_frame() == nullptr ||
      Ref(PyObject_Type(coroutine)).get() != reinterpret_cast<PyObject*>(&PyCoro_Type)) {
    return nullptr;
  }
  Ref frame(PyObject_GetAttrString(coroutine, "cr_frame"));
  PyErr_Clear();
  return frame.get() != Py_None ? std::move(frame) : nullptr;
}

void hand_over_work(const void* work) {
  const Call* call = innermost_in_frame();
  const std::scoped_lock lock(waiting->mutex);
  // A job that was cancelled before it began leaves its entry, until its address is used again.
  if (call != nullptr) {
    waiting->work[work] = call->frame;
  } else {
    waiting->work.erase(work);
  }
}

void switch_calls(const void* from, const void* to) {
  std::vector<std::unique_ptr<Call>> stack;
  while (innermost_call != nullptr)
    end_stretch(*stack.emplace_back(take_running(innermost_call->id)));
  if (!stack.empty()) {
    const std::scoped_lock lock(waiting->mutex);
    waiting->stacks[from] = std::move(stack);
  }
  for (stack = waiting->take(waiting->stacks, to); !stack.empty(); stack.pop_back())
    begin_stretch(std::move(stack.back()));
}

void forget_parents_calls() {
  // Nothing is freed: a native thread may have forked while a Python thread was changing these.
  innermost_call = nullptr;
  interrupted_call = nullptr;
  waiting = new Waiting;
  forget_parents_callbacks();
}

}  // namespace weft::python::probes
