#include "python/record/scope.h"

#include <stdlib.h>

#include "python/record/blocks.h"
#include "python/record/light_methods.h"
#include "python/record/pool.h"

namespace weft::python {
namespace {

PyTypeObject* scope_type;
Pool<Scope> scopes;

Scope& scope_of(PyObject* object) { return *reinterpret_cast<Scope*>(object); }

Ref new_scope(Scope::Kind kind) { return Ref(scopes.make_object(scope_type, kind)); }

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
  Ref twin = new_scope(original.kind);
  if (!twin || !scope_of(twin.get()).label.copy(original.label)) return nullptr;
  scope_of(twin.get()).subject = original.subject;
  return twin.release();
}

/// A decorated function holds its scope, and cloudpickle sends such a function whole.
PyObject* reduce_scope(PyObject* self, PyObject*) {
  constexpr const char* kMakers[] = {"scope", "span", "frame_scope", "task_scope"};
  const Scope& scope = scope_of(self);
  const Ref make = attribute(Ref(PyImport_ImportModule("weft._record")), kMakers[scope.kind]);
  if (!make) return nullptr;
  if (scope.kind == Scope::kFrame || scope.kind == Scope::kTask)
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

/// The handles of frames and tasks both begin with their id.
template <Scope::Kind kind>
PyObject* make_for_handle(PyObject*, PyObject* handle) {
  weft_task first_word;
  Ref scope = read_handle(handle, first_word) ? new_scope(kind) : nullptr;
  if (scope) scope_of(scope.get()).subject = first_word.id;
  return scope.release();
}

PyMethodDef scope_methods[] = {
    function_of_kind("__enter__", enter_scope, METH_FASTCALL, "__enter__($self, /)\n--\n\n"),
    function_of_kind("__exit__", exit_scope, METH_FASTCALL,
                     "__exit__($self, /, *exception)\n--\n\n"),
    {"__copy__", copy_scope, METH_NOARGS, "__copy__($self, /)\n--\n\n"},
    {"__reduce__", reduce_scope, METH_NOARGS, "__reduce__($self, /)\n--\n\n"},
    {},
};

PyType_Slot scope_slots[] = {
    {Py_tp_doc, const_cast<char*>("Marks a block by `with`, or a function as its decorator.")},
    {Py_tp_methods, scope_methods},
    {Py_tp_call, reinterpret_cast<void*>(decorate_with_scope)},
    {Py_tp_dealloc, reinterpret_cast<void*>(delete_scope)},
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
    {"frame_scope", make_for_handle<Scope::kFrame>, METH_O, nullptr},
    {"task_scope", make_for_handle<Scope::kTask>, METH_O, nullptr},
    {},
};

}  // namespace

bool add_scopes(PyObject* module) {
  scope_type = make_type("weft.Scope", sizeof(Scope), scope_slots);
  if (scope_type == nullptr) return false;
  const bool with_binds_methods = strtol(Py_GetVersion() + sizeof "3." - 1, nullptr, 10) < 14;
  if (with_binds_methods && !(lighten_method(scope_type, scope_methods[0]) &&
                              lighten_method(scope_type, scope_methods[1])))
    return false;
  return PyModule_AddType(module, scope_type) == 0 &&
         PyModule_AddFunctions(module, scope_makers) == 0;
}

}  // namespace weft::python
