#include "adapters/python/onnxruntime/run_options.h"

#include <algorithm>
#include <span>

#include "adapters/onnx/runtime.h"

namespace weft::python::onnxruntime {
namespace {

PyObject* options_class;
PyObject* copy_options;
size_t wrapped_word;

/// Empty if its size is unknown.
std::span<void* const> words_of(PyObject* object) {
  const Ref size = attribute(Ref(PyObject_Type(object)), "__basicsize__");
  const long bytes = size ? PyLong_AsLong(size.get()) : 0;
  return {reinterpret_cast<void* const*>(object), std::max(bytes, 0L) / sizeof(void*)};
}

OrtRunOptions* unwrap(const Ref& options) {
  return reinterpret_cast<OrtRunOptions* const*>(options.get())[wrapped_word];
}

/// Whether the C API sees there what Python has set.
bool unwraps_right(const Ref& options) {
  constexpr int kMark = 0x77656674;
  const Ref mark(PyLong_FromLong(kMark));
  int seen = 0;
  return mark && wrapped_word < words_of(options.get()).size() && unwrap(options) != nullptr &&
         PyObject_SetAttrString(options.get(), "log_verbosity_level", mark.get()) == 0 &&
         onnx::succeeds(onnx::runtime->RunOptionsGetRunLogVerbosityLevel(unwrap(options), &seen)) &&
         seen == kMark;
}

}  // namespace

bool understand_run_options(PyObject* run_options_class, PyObject* copy, PyObject* example,
                            const void* wrapped) {
  options_class = new_reference(run_options_class);
  copy_options = new_reference(copy);
  const auto words = words_of(example);
  const auto word = std::ranges::find(words, wrapped);
  wrapped_word = word - words.begin();
  const Ref options(word != words.end() ? PyObject_CallNoArgs(options_class) : nullptr);
  const bool is_understood = options && unwraps_right(options);
  PyErr_Clear();
  return is_understood;
}

std::optional<onnx::Gap> make_profiled_options(PyObject* programs, const std::string& prefix,
                                               Ref& profiled) {
  const bool is_given = programs != Py_None;
  if (is_given && PyObject_IsInstance(programs, options_class) != 1) {
    return onnx::Gap::kUnknownOptions;
  }
  Ref options(is_given ? PyObject_CallFunctionObjArgs(copy_options, programs, nullptr)
                       : PyObject_CallNoArgs(options_class));
  if (options.get() == Py_None) return onnx::Gap::kUnknownOptions;
  if (!options || !onnx::start_profiling(unwrap(options), prefix.c_str())) {
    return onnx::Gap::kNoProfile;
  }
  profiled = std::move(options);
  return std::nullopt;
}

}  // namespace weft::python::onnxruntime
