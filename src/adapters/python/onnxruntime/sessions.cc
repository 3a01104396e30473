// Making and releasing the module's sessions, and asking about their profiles.
#include "adapters/onnx/sessions.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "adapters/onnx/process_wide.h"
#include "adapters/python/onnxruntime/native_session.h"
#include "adapters/python/scripts.h"

namespace weft::python::onnxruntime {
namespace {

constexpr const char* kEndProfiling = "end_profiling";
constexpr const char* kProfilingStart = "get_profiling_start_time_ns";
constexpr const char* kSessionOptions = "session_options";

class ModuleSession final : public onnx::SessionCalls {
 public:
  /// `self` outlives this, since its end removes the session.
  explicit ModuleSession(PyObject* self) : self_(self) {}

  uint64_t profile_start_ns() override {
    const Ref start = get_plain(kProfilingStart, self_);
    const uint64_t start_ns = start ? PyLong_AsUnsignedLongLong(start.get()) : 0;
    PyErr_Clear();
    return start_ns;
  }

  std::string end_profile() override {
    // The caller holds a lock, and a collection could run any of the program's code.
    const bool was_collecting = PyGC_Disable() != 0;
    const Ref nothing(PyTuple_New(0));
    std::string file = text_of(call_plain(kEndProfiling, self_, nothing.get()));
    if (was_collecting) PyGC_Enable();
    return file;
  }

 private:
  PyObject* self_;
};

/// The module makes a session in two calls. This is kept from the first, until the session's end.
struct Creation {
  int64_t begin_ns;
  onnx::Model model;
  /// Until the second call.
  std::optional<onnx::Plan> plan;
  /// What the program's options had in place of the prefix of our hidden profile.
  std::string programs_prefix;
};
using Creations = onnx::ProcessWide<std::map<PyObject*, Creation>>;

/// 0 if it fails.
long number_in(PyObject* options, const char* name) {
  const Ref value(PyErr_Occurred() == nullptr ? PyObject_GetAttrString(options, name) : nullptr);
  const Ref number(value ? PyNumber_Long(value.get()) : nullptr);
  return number ? PyLong_AsLong(number.get()) : 0;
}

/// Nothing, with an exception, if those are no SessionOptions.
std::optional<onnx::Settings> settings_of(PyObject* options) {
  const char* own_pool = "use_per_session_threads";
  const bool can_share_pool = PyObject_HasAttrString(options, own_pool) != 0;
  const onnx::Settings settings{
      .profiles = number_in(options, "enable_profiling") != 0,
      .threads = static_cast<int>(number_in(options, "intra_op_num_threads")),
      .shares_pool = can_share_pool && number_in(options, own_pool) == 0,
      .is_parallel = number_in(options, "execution_mode") == ORT_PARALLEL};
  return PyErr_Occurred() == nullptr ? std::optional(settings) : std::nullopt;
}

bool set_profile(PyObject* options, bool is_on, const std::string& prefix) {
  const Ref flag(PyBool_FromLong(is_on ? 1 : 0));
  const Ref text(PyUnicode_FromString(prefix.c_str()));
  return text && PyObject_SetAttrString(options, "enable_profiling", flag.get()) == 0 &&
         PyObject_SetAttrString(options, "profile_file_prefix", text.get()) == 0;
}

std::string graph_name(PyObject* self) {
  return text_of(attribute(get_plain("model_meta", self), "graph_name"));
}

void record_creation(int64_t begin_ns) {
  WEFT_THREAD_SLICE_AT(static_cast<uint32_t>(syscall(SYS_gettid)), weft_frame{}, weft_clock_host(),
                       begin_ns, onnx::now_ns(), "onnx", "CreateSession");
}

/// For arguments that we do not understand. If the module does, it is a version that we do not
/// know.
PyObject* create_unrecorded(PyObject* self, PyObject* arguments, PyObject* keywords) {
  static std::atomic_flag has_told;
  PyErr_Clear();
  Ref result = call_plain("__init__", self, arguments, keywords);
  if (result && !has_told.test_and_set()) {
    PyErr_SetString(PyExc_RuntimeError, "it makes its sessions in a way that Weft does not know");
    give_up_on("onnxruntime");
  }
  return result.release();
}

/// A model may bring options of its own, which replace those that the plan was made for.
void check_options_of_model(PyObject* self, onnx::Plan& plan) {
  const Ref options = get_plain(kSessionOptions, self);
  onnx::Settings settings;
  if (options) settings = settings_of(options.get()).value_or(settings);
  PyErr_Clear();
  if (plan.hidden || settings == plan.settings) return;
  plan.settings = settings;
  plan.obstacle = onnx::Gap::kNoProfile;
}

PyObject* create(PyObject* self, PyObject* arguments, PyObject* keywords) {
  const int64_t begin_ns = onnx::now_ns();
  PyObject* options = nullptr;
  const char* model = nullptr;
  Py_ssize_t size = 0;
  int is_path = 0;
  int reads_options = 0;
  const bool is_parsed =
      PyArg_ParseTuple(arguments, "Os#pp", &options, &model, &size, &is_path, &reads_options) != 0;
  const auto settings = is_parsed ? settings_of(options) : std::nullopt;
  if (!settings) return create_unrecorded(self, arguments, keywords);

  const auto source = is_path != 0 ? onnx::ModelSource{.path = model}
                                   : onnx::ModelSource{.bytes = {model, static_cast<size_t>(size)}};
  const std::string programs_prefix =
      text_of(Ref(PyObject_GetAttrString(options, "profile_file_prefix")));
  auto plan = onnx::plan_and_create(source, *settings, [&](const char* prefix) {
    if (prefix == nullptr) return call_plain("__init__", self, arguments, keywords) != nullptr;
    // Python cannot copy the options. The modules that need this keep the GIL, so no one sees it.
    const bool created = set_profile(options, true, prefix) &&
                         call_plain("__init__", self, arguments, keywords) != nullptr;
    PyErr_Clear();
    if (!set_profile(options, false, programs_prefix)) PyErr_Clear();
    return created;
  });
  if (!plan) {
    record_creation(begin_ns);
    return nullptr;
  }
  if (reads_options != 0) check_options_of_model(self, *plan);
  Creation creation{begin_ns, onnx::Model::of(graph_name(self), source), plan, programs_prefix};
  Creations()->insert_or_assign(self, std::move(creation));
  return none();
}

std::optional<Creation> take_planned(PyObject* self) {
  const Creations creations;
  const auto entry = creations->find(self);
  if (entry == creations->end() || !entry->second.plan) return std::nullopt;
  Creation creation = entry->second;
  entry->second.plan.reset();
  return creation;
}

PyObject* initialize(PyObject* self, PyObject* arguments, PyObject* keywords) {
  Ref result = call_plain("initialize_session", self, arguments, keywords);
  if (const auto creation = take_planned(self)) {
    if (result && creation->plan) {
      onnx::add_session(self, std::make_unique<ModuleSession>(self), creation->model,
                        *creation->plan);
    }
    record_creation(creation->begin_ns);
  }
  return result.release();
}

PyObject* release(PyObject* self, PyObject* /*unused*/) {
  onnx::remove_session(self);
  // Freed after the lock is, since it may hold a session of ours.
  const auto creation = Creations()->extract(self);
  return none();
}

bool has_hidden_profile(PyObject* self) {
  const auto session = onnx::find_session(self);
  return session && session->profile && session->profile->is_hidden();
}

PyObject* end_profiling(PyObject* self, PyObject* arguments, PyObject* keywords) {
  const auto session = onnx::find_session(self);
  if (!session || !session->profile || PyTuple_Size(arguments) != 0) {
    return call_plain(kEndProfiling, self, arguments, keywords).release();
  }
  return PyUnicode_FromString(session->profile->end_for_program().c_str());
}

PyObject* get_profiling_start(PyObject* self, void* /*closure*/) {
  return has_hidden_profile(self) ? PyLong_FromLong(0) : get_plain(kProfilingStart, self).release();
}

PyObject* get_session_options(PyObject* self, void* /*closure*/) {
  Ref options = get_plain(kSessionOptions, self);
  if (options && has_hidden_profile(self)) {
    const std::string prefix = Creations()->at(self).programs_prefix;
    if (!set_profile(options.get(), false, prefix)) return nullptr;
  }
  return options.release();
}

}  // namespace

bool hook_sessions(PyObject* hooked_class) {
  static PyMethodDef methods[] = {function_with_keywords("__init__", create),
                                  function_with_keywords("initialize_session", initialize),
                                  function_with_keywords(kEndProfiling, end_profiling),
                                  {"__del__", release, METH_NOARGS}};
  static PyGetSetDef properties[] = {{kProfilingStart, get_profiling_start},
                                     {kSessionOptions, get_session_options}};
  for (const char* needed : {"initialize_session", kEndProfiling, "run"}) {
    if (!Ref(PyObject_GetAttrString(plain_class, needed))) return false;
  }
  return std::ranges::all_of(methods,
                             [&](auto& one) { return override_method(hooked_class, &one); }) &&
         std::ranges::all_of(properties,
                             [&](auto& one) { return override_property(hooked_class, &one); });
}

}  // namespace weft::python::onnxruntime
