#include "adapters/python/probes/functions.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

// A code object has a place for each tool that asks for one. Python 3.12 renamed these functions.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
PyAPI_FUNC(Py_ssize_t) _PyEval_RequestCodeExtraIndex(freefunc free);
PyAPI_FUNC(int) _PyCode_GetExtra(PyObject* code, Py_ssize_t index, void** extra);
PyAPI_FUNC(int) _PyCode_SetExtra(PyObject* code, Py_ssize_t index, void* extra);
PyAPI_FUNC(Py_ssize_t) PyUnstable_Eval_RequestCodeExtraIndex(freefunc free);
PyAPI_FUNC(int) PyUnstable_Code_GetExtra(PyObject* code, Py_ssize_t index, void** extra);
PyAPI_FUNC(int) PyUnstable_Code_SetExtra(PyObject* code, Py_ssize_t index, void* extra);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
}

namespace weft::python::probes {
namespace {

/// A stretch takes less than a microsecond, so this is under a tenth of a CPU.
constexpr uint32_t kMostStretchesASecond = 100'000;

// Of co_flags.
constexpr long kIsFunction = 0x1;  // and not the body of a module or class
constexpr long kIsAsyncGenerator = 0x200;
constexpr long kIsGenerator = 0x20 | kIsAsyncGenerator;
constexpr long kIsCoroutine = 0x80;

/// The fourth and the last three are the standard loop's. The others serve uvloop too.
constexpr std::array<HandOver, 10> kHandOvers{{
    {"asyncio.tasks", "create_task", HandOver::kStartsTask, "coro", 0},
    {"asyncio.tasks", "ensure_future", HandOver::kStartsTask, "coro_or_future", 0},
    {"asyncio.tasks", "_ensure_future", HandOver::kStartsTask, "coro_or_future", 0},
    {"asyncio.base_events", "BaseEventLoop.create_task", HandOver::kStartsTask, "coro", 1},
    {"asyncio.taskgroups", "TaskGroup.create_task", HandOver::kStartsTask, "coro", 1},
    {"concurrent.futures.thread", "_WorkItem.__init__", HandOver::kMakesJob, "self", 0},
    {"concurrent.futures.thread", "_WorkItem.run", HandOver::kRunsJob, "self", 0},
    {"asyncio.events", "Handle.__init__", HandOver::kMakesCallback, "self", 0},
    {"asyncio.events", "Handle._run", HandOver::kRunsCallback, "self", 0},
    {"asyncio.selector_events", "BaseSelectorEventLoop._process_events", HandOver::kPolls, "self",
     0},
}};

/// Their functions run before the program does, or around it, and have names such as `main`.
constexpr std::array<std::string_view, 4> kStartUpModules{"site", "runpy", "importlib._bootstrap",
                                                          "importlib._bootstrap_external"};

struct Catalogue {
  decltype(&_PyCode_GetExtra) get_mark = nullptr;
  decltype(&_PyCode_SetExtra) set_mark = nullptr;
  Py_ssize_t mark_index = 0;
  void (*on_found)(PyObject* code, const Function& function) = nullptr;
  /// "/python3.12/"
  std::string standard_library;
  /// Attributes of code. Python 3.10 has no `co_qualname`, which is null then.
  PyObject* co_name = nullptr;
  PyObject* co_qualname = nullptr;
  PyObject* co_filename = nullptr;
  PyObject* co_flags = nullptr;
  PyObject* co_consts = nullptr;
  /// The mark of the code that is of no concern.
  Function other;

  std::atomic<uint32_t> stretches = 0;
  std::atomic<uint64_t> counted_since_ns = 0;

  /// For interpreters without a GIL. No Python code runs under it, so no thread forks meanwhile.
  std::mutex mutex;
  /// By path, qualified name and kind, so that code which is compiled again and again takes no
  /// more.
  std::map<std::tuple<std::string, std::string, Function::Kind>, Function> functions;
};

/// Never freed, since a daemon thread may run during the exit.
Catalogue& catalogue = *new Catalogue;

std::string text_of(PyObject* code, PyObject* attribute) {
  const Ref text(PyObject_GetAttr(code, attribute));
  const Ref bytes(text ? PyUnicode_AsEncodedString(text.get(), "utf-8", "replace") : nullptr);
  return bytes ? PyBytes_AsString(bytes.get()) : "";
}

/// Lambdas, comprehensions and annotations have none.
bool has_own_name(std::string_view name) {
  return !name.starts_with('<') && name != "__annotate__";
}

bool is_of_program_or_library(const SourceFile& file) {
  return !file.path.starts_with("<weft ") &&
         (file.origin != format::PythonOrigin::kStandardLibrary ||
          std::ranges::count(kStartUpModules, file.module) == 0);
}

const HandOver* find_hand_over(const SourceFile& file, const std::string& name) {
  if (file.origin != format::PythonOrigin::kStandardLibrary || !wants_frames()) return nullptr;
  for (const HandOver& hand_over : kHandOvers) {
    if (name == hand_over.function && file.module == hand_over.module) return &hand_over;
  }
  return nullptr;
}

Function& look_up_function(const SourceFile& file, const std::string& name, long flags) {
  const Function::Kind kind = (flags & kIsCoroutine) != 0   ? Function::kCoroutine
                              : (flags & kIsGenerator) != 0 ? Function::kGenerator
                                                            : Function::kPlain;
  Candidate candidate = consider(file, name);
  const HandOver* hand_over = find_hand_over(file, name);
  const bool has_place = (flags & (kIsCoroutine | kIsAsyncGenerator)) != 0 && wants_frames();
  if (candidate.fits.empty() && hand_over == nullptr && !has_place) return catalogue.other;
  const std::scoped_lock lock(catalogue.mutex);
  const auto [entry, is_new] = catalogue.functions.try_emplace({file.path, name, kind});
  if (is_new) {
    entry->second.kind = kind;
    entry->second.candidate = std::move(candidate);
    entry->second.hand_over = hand_over;
    if (has_place) entry->second.place = name + " (" + file.path + ':';
    if (has_place && file.origin != format::PythonOrigin::kProgram)
      entry->second.library = file.module.substr(0, file.module.find('.'));
  }
  return entry->second;
}

/// Marks `code` and all the code in it. Python 3.10 keeps no qualified names, so they are made from
/// `scope`, such as "Service.".
Function& mark(PyObject* code, const SourceFile& file, const std::string& scope) {
  const std::string name = text_of(code, catalogue.co_name);
  const std::string qualified =
      catalogue.co_qualname != nullptr ? text_of(code, catalogue.co_qualname) : scope + name;
  const Ref flags_object(PyObject_GetAttr(code, catalogue.co_flags));
  const long flags = flags_object ? PyLong_AsLong(flags_object.get()) : 0;
  const bool is_function = (flags & kIsFunction) != 0;
  Function& function = is_function && has_own_name(name) && is_of_program_or_library(file)
                           ? look_up_function(file, qualified, flags)
                           : catalogue.other;
  if (catalogue.on_found != nullptr && &function != &catalogue.other)
    catalogue.on_found(code, function);
  {
    const std::scoped_lock lock(catalogue.mutex);
    catalogue.set_mark(code, catalogue.mark_index, &function);
  }

  const std::string inner_scope =
      name == "<module>" ? "" : qualified + (is_function ? ".<locals>." : ".");
  const Ref constants(PyObject_GetAttr(code, catalogue.co_consts));
  const Ref code_type(PyObject_Type(code));
  for (Py_ssize_t index = 0; constants && index < PyTuple_Size(constants.get()); ++index) {
    PyObject* constant = PyTuple_GetItem(constants.get(), index);
    if (Ref(PyObject_Type(constant)) == code_type) mark(constant, file, inner_scope);
  }
  return function;
}

[[gnu::noinline]] Function& mark_new_code(PyObject* code) {
  // An exception may be on its way into a generator.
  PyObject* exception[3] = {};
  PyErr_Fetch(&exception[0], &exception[1], &exception[2]);
  const int saved_errno = errno;
  Function& function =
      mark(code, {text_of(code, catalogue.co_filename), catalogue.standard_library}, "");
  errno = saved_errno;
  PyErr_Restore(exception[0], exception[1], exception[2]);
  return function;
}

void check_rate() {
  const uint64_t now_ns = weft_now_ns();
  const bool is_too_high = now_ns - catalogue.counted_since_ns.exchange(now_ns) < 1'000'000'000;
  const std::scoped_lock lock(catalogue.mutex);
  uint32_t most = 0;
  for (const auto& [key, function] : catalogue.functions)
    most = std::max(most, function.stretches.load());
  for (auto& [key, function] : catalogue.functions) {
    if (function.stretches.exchange(0) > most / 2 && is_too_high && !function.is_off.exchange(true))
      report_switch_off(function.candidate);
  }
}

}  // namespace

bool prepare_functions(void (*on_found)(PyObject* code, const Function& function)) {
  const bool has_new_names = minor_version() >= 12;
  const auto request_index =
      has_new_names ? PyUnstable_Eval_RequestCodeExtraIndex : _PyEval_RequestCodeExtraIndex;
  catalogue.get_mark = has_new_names ? PyUnstable_Code_GetExtra : _PyCode_GetExtra;
  catalogue.set_mark = has_new_names ? PyUnstable_Code_SetExtra : _PyCode_SetExtra;
  const bool has_marks =
      request_index != nullptr && catalogue.get_mark != nullptr && catalogue.set_mark != nullptr;
  catalogue.mark_index = has_marks ? request_index(nullptr) : -1;
  if (catalogue.mark_index < 0) {
    PyErr_SetString(PyExc_RuntimeError, "this interpreter has no room for marks in its code");
    return false;
  }
  catalogue.on_found = on_found;
  catalogue.co_name = PyUnicode_InternFromString("co_name");
  if (minor_version() > 10) catalogue.co_qualname = PyUnicode_InternFromString("co_qualname");
  catalogue.co_filename = PyUnicode_InternFromString("co_filename");
  catalogue.co_flags = PyUnicode_InternFromString("co_flags");
  catalogue.co_consts = PyUnicode_InternFromString("co_consts");
  const bool lacks_gil =
      std::string_view(Py_GetVersion()).find("free-threading") != std::string::npos;
  catalogue.standard_library =
      "/python3." + std::to_string(minor_version()) + (lacks_gil ? "t/" : "/");
  return PyErr_Occurred() == nullptr;
}

Function* function_of(PyObject* code) {
  void* known = nullptr;
  catalogue.get_mark(code, catalogue.mark_index, &known);
  Function* function = known != nullptr ? static_cast<Function*>(known) : &mark_new_code(code);
  return function != &catalogue.other ? function : nullptr;
}

void count_stretch(Function& function) {
  function.stretches.fetch_add(1, std::memory_order_relaxed);
  const uint32_t before = catalogue.stretches.fetch_add(1, std::memory_order_relaxed);
  if (before % kMostStretchesASecond == 0) check_rate();
}

}  // namespace weft::python::probes
