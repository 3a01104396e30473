#include "python/record/scope.h"

#include "python/record/blocks.h"
#include "python/record/context_managers.h"
#include "python/record/pool.h"

namespace weft::python {
namespace {

PyTypeObject* scope_type;
Pool<Scope> scopes;

void delete_scope(PyObject* self) { scopes.destroy_object(self); }

PyObject* enter_scope(PyObject* self, PyObject* const*, Py_ssize_t) {
  return enter_block(scope_of(self)) ? none() : nullptr;
}

PyObject* exit_scope(PyObject* self, PyObject* const*, Py_ssize_t) {
  exit_block(scope_of(self));
  return none();
}

PyObject* copy_scope(PyObject* self, PyObject*) {
  const Scope& original = scope_of(self);
  Ref twin = new_scope(original.kind, original.subject);
  if (!twin || !scope_of(twin.get()).label.copy(original.label)) return nullptr;
  return twin.release();
}

/// A decorated function holds its scope, and cloudpickle sends such a function whole.
PyObject* reduce_scope(PyObject* self, PyObject*) {
  constexpr const char* kMakers[] = {"scope", "span", "frame_scope"};  // a task's stays in its run
  const Scope& scope = scope_of(self);
  const Ref make = attribute(Ref(PyImport_ImportModule("weft._record")), kMakers[scope.kind]);
  if (!make) return nullptr;
  if (scope.kind == Scope::kFrame)
    return Py_BuildValue("O(N)", make.get(), wrap_handle(scope.subject).release());
  const Ref partial = attribute(Ref(PyImport_ImportModule("functools")), "partial");
  const Ref maker(partial ? PyTuple_Pack(1, make.get()) : nullptr);
  const Ref keywords = maker ? scope.label.keywords() : nullptr;
  if (!keywords) return nullptr;
  return Py_BuildValue("N(s)", PyObject_Call(partial.get(), maker.get(), keywords.get()),
                       scope.label.name());
}

/// Calls a function of weft._decorators, which is imported late since it needs `inspect`.
PyObject* call_decorators(const char* name, PyObject* first, PyObject* second = nullptr) {
  const Ref function = attribute(Ref(PyImport_ImportModule("weft._decorators")), name);
  return function ? PyObject_CallFunctionObjArgs(function.get(), first, second, nullptr) : nullptr;
}

PyObject* decorate_with_scope(PyObject* self, PyObject* values, PyObject* keywords) {
  if (PyTuple_Size(values) == 1 && (keywords == nullptr || PyDict_Size(keywords) == 0))
    return call_decorators("decorate", self, PyTuple_GetItem(values, 0));
  PyErr_SetString(PyExc_TypeError, "a scope is called with one function, to decorate it");
  return nullptr;
}

Ref labelled_scope(Scope::Kind kind, const char* function, PyObject* const* values,
                   Py_ssize_t positional, PyObject* keys) {
  Ref scope = new_scope(kind);
  if (scope && !scope_of(scope.get()).label.read(function, values, positional, keys)) scope.reset();
  return scope;
}

[[gnu::flatten]] PyObject* make_slice(PyObject*, PyObject* const* values, Py_ssize_t positional,
                                      PyObject* keys) {
  if (positional == 1 && !PyUnicode_CheckExact(values[0]) && keys == nullptr &&
      PyCallable_Check(values[0]) != 0) [[unlikely]]
    return call_decorators("decorate_by_name", values[0]);
  return labelled_scope(Scope::kSlice, "scope", values, positional, keys).release();
}

PyObject* make_span(PyObject*, PyObject* const* values, Py_ssize_t positional, PyObject* keys) {
  return labelled_scope(Scope::kSpan, "span", values, positional, keys).release();
}

PyObject* restore_frame_scope(PyObject*, PyObject* bytes) {
  uint64_t frame = 0;
  return read_handle(bytes, frame) ? new_scope(Scope::kFrame, frame).release() : nullptr;
}

PyMethodDef scope_methods[] = {
    enter_method(enter_scope),
    exit_method(exit_scope),
    {"__copy__", copy_scope, METH_NOARGS, "__copy__($self, /)\n--\n\n"},
    {"__reduce__", reduce_scope, METH_NOARGS, "__reduce__($self, /)\n--\n\n"},
    {},
};

PyMethodDef scope_makers[] = {
    function_of_kind(
        "scope", make_slice, METH_FASTCALL | METH_KEYWORDS,
        "scope(name, /, *, category='app', **args)\n--\n\n"
        "A slice on this thread, for `with` or as a decorator.\n\n"
        "A block that contains an `await` becomes a span. Plain @scope takes the function's name."),
    function_of_kind("span", make_span, METH_FASTCALL | METH_KEYWORDS,
                     "span(name, /, *, category='app', **args)\n--\n\n"
                     "Like scope, but on no thread and in no frame. Spans may overlap in any way."),
    {"frame_scope", restore_frame_scope, METH_O, nullptr},
    {},
};

}  // namespace

Ref new_scope(Scope::Kind kind, uint64_t subject) {
  Ref scope(scopes.make_object(scope_type, kind));
  if (scope) scope_of(scope.get()).subject = subject;
  return scope;
}

bool add_scopes(PyObject* module) {
  constexpr const char* kDoc = "Marks a block by `with`, or a function as its decorator.";
  scope_type = add_context_manager(module, "weft.Scope", sizeof(Scope), scope_methods, delete_scope,
                                   {Py_tp_doc, const_cast<char*>(kDoc)},
                                   {Py_tp_call, reinterpret_cast<void*>(decorate_with_scope)});
  return scope_type != nullptr && PyModule_AddFunctions(module, scope_makers) == 0;
}

}  // namespace weft::python
