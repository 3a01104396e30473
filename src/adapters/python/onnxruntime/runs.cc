// The methods that run one of the module's sessions.
#include <algorithm>
#include <array>
#include <tuple>

#include "adapters/onnx/traced_run.h"
#include "adapters/python/gil.h"
#include "adapters/python/onnxruntime/native_session.h"
#include "adapters/python/onnxruntime/run_options.h"

namespace weft::python::onnxruntime {
namespace {

/// The public class passes every argument, by position.
struct RunMethod {
  const char* name;
  Py_ssize_t options_position;
};

constexpr RunMethod kRun{"run", 2};
constexpr RunMethod kRunWithValues{"run_with_ort_values", 2};
constexpr RunMethod kRunWithBinding{"run_with_iobinding", 1};
constexpr RunMethod kRunWithVectors{"run_with_ortvaluevector", 0};
constexpr RunMethod kRunAsync{"run_async", 4};
constexpr Py_ssize_t kInputsPosition = 1;
constexpr Py_ssize_t kCallbackPosition = 2;
constexpr Py_ssize_t kUserDataPosition = 3;

/// Null if either is. The tuple gets `item`.
Ref with_item(const Ref& tuple, Py_ssize_t position, PyObject* item) {
  Ref owned(item);
  const Ref list(tuple && owned ? PySequence_List(tuple.get()) : nullptr);
  if (!list || PyList_SetItem(list.get(), position, owned.release()) != 0) return nullptr;
  return Ref(PyList_AsTuple(list.get()));
}

/// The exception that was set. It is kept aside, since we have more calls of Python to make.
class Raised {
 public:
  Raised() {
    PyObject* parts[3] = {};
    PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
    PyErr_NormalizeException(&parts[0], &parts[1], &parts[2]);
    std::ranges::transform(parts, parts_.begin(), [](PyObject* part) { return Ref(part); });
  }

  std::string message() const { return text_of(Ref(PyObject_Str(parts_[1].get()))); }
  void raise() { PyErr_Restore(parts_[0].release(), parts_[1].release(), parts_[2].release()); }

 private:
  std::array<Ref, 3> parts_;
};

template <typename Kind>
class MethodCall : public Kind {
 public:
  MethodCall(const RunMethod& method, PyObject* self, Ref arguments)
      : method_(method), self_(self), arguments_(std::move(arguments)) {}

  std::optional<onnx::Gap> profile_into(const std::string& prefix) override {
    PyObject* programs = argument(method_.options_position);
    // That method refuses None, and must go on doing so.
    if (programs == Py_None && &method_ == &kRunWithVectors) return onnx::Gap::kUnknownOptions;
    const auto gap = make_profiled_options(programs, prefix, profiled_options_);
    if (PyErr_Occurred() != nullptr) {
      note_exception();
      is_interrupted_ = true;
    }
    return gap;
  }

  const char* error() const override { return error_ ? error_->c_str() : nullptr; }

  /// The module gives up the GIL for the runtime's work. Before that it converts the inputs, and
  /// afterwards it may wait for the GIL. Conversions can give it up too, so the closest fit wins.
  onnx::Run narrowed(const onnx::Run& run, int64_t length_ns) const override {
    onnx::Run closest = run;
    int64_t closest_ns = INT64_MAX;
    for (const SpanWithoutGil& span : latest_spans_without_gil()) {
      const int64_t begin_ns = std::max({span.begin_ns, run.begin_ns, run.queued_until_ns});
      const int64_t span_ns = span.end_ns - begin_ns;
      if (span_ns <= length_ns || span_ns >= closest_ns) continue;
      closest_ns = span_ns;
      if (!run.is_async) closest.begin_ns = begin_ns;
      closest.end_ns = span.end_ns;
    }
    return closest;
  }

  /// Sets the exception of a call that has failed, and returns null.
  PyObject* raise() {
    if (raised_) raised_->raise();
    return nullptr;
  }

 protected:
  PyObject* argument(Py_ssize_t position) const {
    return PyTuple_GetItem(arguments_.get(), position);
  }

  void set_argument(Py_ssize_t position, PyObject* item) {
    arguments_ = with_item(arguments_, position, item);
  }

  void set_error(std::optional<std::string> error) { error_ = std::move(error); }

  /// Touches nothing of this after a call that has succeeded.
  Ref call() {
    if (is_interrupted_) return nullptr;
    error_.reset();
    Ref arguments(new_reference(arguments_.get()));
    if (profiled_options_) {
      arguments =
          with_item(arguments, method_.options_position, new_reference(profiled_options_.get()));
    }
    Ref result = arguments ? call_plain(method_.name, self_, arguments.get()) : nullptr;
    if (result) return result;
    const std::string& message = note_exception();
    if (message.find("incompatible function arguments") == std::string::npos) return nullptr;
    // Nothing has run. The message shows all arguments, which must be the program's own, and which
    // are no business of the trace.
    if (std::exchange(profiled_options_, nullptr)) return call();
    error_ = message.substr(0, message.find('.'));
    return nullptr;
  }

 private:
  const std::string& note_exception() { return error_.emplace(raised_.emplace().message()); }

  const RunMethod& method_;
  PyObject* self_;
  Ref arguments_;
  Ref profiled_options_;
  std::optional<Raised> raised_;
  std::optional<std::string> error_;
  /// An exception for the program came before the call was made.
  bool is_interrupted_ = false;
};

class BlockingCall final : public MethodCall<onnx::RunCall> {
 public:
  using MethodCall::MethodCall;

  bool make() override { return (result_ = call()) != nullptr; }
  PyObject* take_result() { return result_ ? result_.release() : raise(); }

 private:
  Ref result_;
};

/// It holds no reference to the session: were that the last, the session would end on one of its
/// own threads.
class PendingCall final : public MethodCall<onnx::AsyncRunCall> {
 public:
  PendingCall(std::shared_ptr<onnx::Session> session, PyObject* self, PyObject* arguments)
      : MethodCall(kRunAsync, self, Ref(new_reference(arguments))),
        callback_(new_reference(argument(kCallbackPosition))),
        run_(std::move(session), *this) {}

  /// Puts our callback in the place of the program's. False, with an exception, if that fails.
  bool prepare() {
    static PyMethodDef definition{"callback", finish, METH_VARARGS};
    // The call may be made later, or again, when the program has put other inputs there.
    if (PyObject* inputs = PyDict_Copy(argument(kInputsPosition))) {
      set_argument(kInputsPosition, inputs);
    } else {
      PyErr_Clear();
    }
    // Not a capsule, which older versions of pybind11 would take for one of their own.
    const Ref address(PyLong_FromVoidPtr(this));
    set_argument(kCallbackPosition,
                 address ? PyCFunction_NewEx(&definition, address.get(), nullptr) : nullptr);
    return PyErr_Occurred() == nullptr;
  }

  bool start() { return run_.start(); }
  bool make() override { return call() != nullptr; }

  void report_error() override {
    const Ref answer(Py_BuildValue("([]Os)", argument(kUserDataPosition), error()));
    if (!answer || !answer_program(answer.get())) PyErr_WriteUnraisable(nullptr);
  }

 private:
  /// The runtime calls this on the thread that ran it.
  static PyObject* finish(PyObject* address, PyObject* answer) {
    return static_cast<PendingCall*>(PyLong_AsVoidPtr(address))->answer_program(answer).release();
  }

  /// `answer` is the outputs, the user's data and an error's text. This is freed by then.
  Ref answer_program(PyObject* answer) {
    const std::string error = text_of(Ref(PySequence_GetItem(answer, 2)));
    set_error(error.empty() ? std::nullopt : std::optional(error));
    if (!run_.finish()) return Ref(none());
    const Ref callback = std::move(callback_);
    std::unique_ptr<PendingCall>(this).reset();
    Ref result(PyObject_CallObject(callback.get(), answer));
    onnx::TracedRun::note_thread_is_free();
    return result;
  }

  Ref callback_;
  onnx::TracedRun run_;
};

/// Null if the call is not to be recorded.
std::shared_ptr<onnx::Session> session_for(const RunMethod& method, PyObject* self,
                                           PyObject* arguments, PyObject* keywords) {
  const bool is_understood = PyTuple_Size(arguments) > method.options_position &&
                             (keywords == nullptr || PyDict_Size(keywords) == 0);
  return is_understood ? onnx::find_session(self) : nullptr;
}

template <const RunMethod& method>
PyObject* run_here(PyObject* self, PyObject* arguments, PyObject* keywords) {
  auto session = session_for(method, self, arguments, keywords);
  if (!session) return call_plain(method.name, self, arguments, keywords).release();
  BlockingCall call(method, self, Ref(new_reference(arguments)));
  onnx::TracedRun::run_here(std::move(session), call);
  return call.take_result();
}

PyObject* run_async(PyObject* self, PyObject* arguments, PyObject* keywords) {
  const auto session = session_for(kRunAsync, self, arguments, keywords);
  if (!session || PyCallable_Check(PyTuple_GetItem(arguments, kCallbackPosition)) == 0) {
    return call_plain(kRunAsync.name, self, arguments, keywords).release();
  }
  auto pending = std::make_unique<PendingCall>(session, self, arguments);
  if (!pending->prepare()) return nullptr;
  if (!pending->start()) return pending->raise();
  std::ignore = pending.release();
  return none();
}

}  // namespace

bool hook_runs(PyObject* hooked_class) {
  static PyMethodDef methods[] = {
      function_with_keywords(kRun.name, run_here<kRun>),
      function_with_keywords(kRunWithValues.name, run_here<kRunWithValues>),
      function_with_keywords(kRunWithBinding.name, run_here<kRunWithBinding>),
      function_with_keywords(kRunWithVectors.name, run_here<kRunWithVectors>),
      function_with_keywords(kRunAsync.name, run_async)};
  // Older modules lack some.
  return std::ranges::all_of(methods, [&](PyMethodDef& method) {
    return PyObject_HasAttrString(plain_class, method.ml_name) == 0 ||
           override_method(hooked_class, &method);
  });
}

}  // namespace weft::python::onnxruntime
