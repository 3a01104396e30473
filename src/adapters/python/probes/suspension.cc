#include "adapters/python/probes/suspension.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "adapters/python/probes/event_loop.h"

namespace weft::python::probes {
namespace {

/// Of a longer chain, the innermost calls and the outermost are kept.
constexpr size_t kLongestChain = 64;
constexpr size_t kUsualChain = 8;

/// The name of an event. It takes only what fits.
class CallList {
 public:
  bool add(const AwaitingCall& call) {
    constexpr size_t kLongestRest = 24;  // the separator, the line and the bracket
    const std::string& place = call.function->place;
    if (size_ + place.size() + kLongestRest >= text_.size()) return false;
    if (size_ != 0) append(" ← ");
    append(place);
    size_ = std::to_chars(&text_[size_], &text_.back(), call.line).ptr - text_.data();
    append(")");
    return true;
  }
  const char* c_str() {
    text_[size_] = '\0';
    return text_.data();
  }

 private:
  void append(std::string_view part) { size_ += part.copy(&text_[size_], part.size()); }

  std::array<char, 1000> text_;
  size_t size_ = 0;
};

/// The interpreter wraps each item of an asynchronous generator in a type that it does not export.
bool is_item(PyObject* value) {
  static std::atomic<PyObject*> item_type;
  const Ref type(PyObject_Type(value));
  if (PyObject* known = item_type.load(std::memory_order_relaxed)) return type.get() == known;
  // To ask a class for its name may run the program's code.
  if ((PyType_GetFlags(reinterpret_cast<PyTypeObject*>(type.get())) & Py_TPFLAGS_HEAPTYPE) != 0)
    return false;
  const Ref name = attribute(type, "__name__");
  PyErr_Clear();
  if (!name || PyUnicode_CompareWithASCIIString(name.get(), "async_generator_wrapped_value") != 0)
    return false;
  item_type.store(type.get(), std::memory_order_relaxed);
  return true;
}

}  // namespace

void Suspension::add(const AwaitingCall& call, PyObject* value) {
  const decltype(value_) passed_on(value, Ref(PyObject_Type(value)).get());
  if (std::exchange(value_, passed_on) != passed_on) yielded_.clear();
  if (yielded_.size() == kLongestChain) yielded_.pop_back();
  yielded_.reserve(kUsualChain);
  yielded_.push_back(call);
}

void Suspension::begin(CallId outermost) {
  chain_.swap(yielded_);
  yielded_.clear();
  if (!chain_.empty() && chain_.back().id != outermost) chain_.clear();
  running_ = 0;
  if (!chain_.empty()) since_ns_ = weft_now_ns();
}

void Suspension::state(const void* frame) const {
  if (chain_.empty()) return;
  // Of a library, only the function that the program called is of interest.
  const auto is_library = [&](const AwaitingCall& call) {
    const std::string& library = call.function->library;
    return !library.empty() && library != chain_.back().function->library;
  };
  CallList name;
  for (size_t index = 0; index < chain_.size(); ++index) {
    if (is_library(chain_[index]) && is_library(chain_[index + 1])) continue;
    if (!name.add(chain_[index])) break;
  }
  // As near as can be to the instant's own time, from which a reader counts back.
  const uint64_t now_ns = weft_now_ns();
  if (const TaskEnd task = take_end_of_task(); task.frame == frame) {
    WEFT_INSTANT_DYNAMIC("await", name.c_str(), WEFT_INT("waited_ns", now_ns - since_ns_),
                         WEFT_INT("task_ended_ns", now_ns - task.ns));
  } else {
    WEFT_INSTANT_DYNAMIC("await", name.c_str(), WEFT_INT("waited_ns", now_ns - since_ns_));
  }
}

void Suspension::note_running(CallId id) {
  const auto call = std::ranges::find(chain_, id, &AwaitingCall::id);
  if (call != chain_.end()) running_ = std::max<size_t>(running_, call - chain_.begin());
}

void Suspension::begin_anew() {
  for (size_t index = running_ + 1; index < chain_.size(); ++index) {
    if (yielded_.size() == kLongestChain) yielded_.pop_back();
    yielded_.push_back(chain_[index]);
  }
  begin(chain_.back().id);
}

bool is_await(const Function& function, PyObject* value) {
  return !function.place.empty() && (function.kind == Function::kCoroutine || !is_item(value));
}

}  // namespace weft::python::probes
