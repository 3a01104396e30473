#include "python/record/run.h"

#include "python/record/blocks.h"
#include "python/record/context_managers.h"
#include "python/record/pool.h"

namespace weft::python {
namespace {

struct Run {
  PyObject head;
  weft_task task;
  weft_engine engine;
  Ref scope{};
};

PyTypeObject* run_type;
Pool<Run> runs;

Run& run_of(PyObject* object) { return *reinterpret_cast<Run*>(object); }

void delete_run(PyObject* self) {
  const Run& run = run_of(self);
  if (exit_abandoned_block(scope_of(run.scope.get()))) weft_task_finish(run.task, run.engine);
  runs.destroy_object(self);
}

PyObject* enter_run(PyObject* self, PyObject* const*, Py_ssize_t) {
  const Run& run = run_of(self);
  weft_task_start(run.task, run.engine);
  if (enter_block(scope_of(run.scope.get()))) return none();
  weft_task_finish(run.task, run.engine);
  return nullptr;
}

PyObject* exit_run(PyObject* self, PyObject* const*, Py_ssize_t) {
  const Run& run = run_of(self);
  exit_block(scope_of(run.scope.get()));
  weft_task_finish(run.task, run.engine);
  return none();
}

PyObject* make_run(PyObject*, PyObject* const* values, Py_ssize_t count) {
  if (count != 2) return PyErr_Format(PyExc_TypeError, "expected 2 arguments");
  weft_task task;
  weft_engine engine;
  if (!read_handle(values[0], task) || !read_handle(values[1], engine)) return nullptr;
  Ref scope = new_scope(Scope::kTask, task.id);
  PyObject* object = scope ? runs.make_object(run_type, task, engine) : nullptr;
  if (object != nullptr) run_of(object).scope = std::move(scope);
  return object;
}

}  // namespace

bool add_runs(PyObject* module) {
  static PyMethodDef methods[] = {enter_method(enter_run), exit_method(exit_run), {}};
  static PyMethodDef functions[] = {fast_function("task_run", make_run), {}};
  run_type = add_context_manager(module, "weft._record.Run", sizeof(Run), methods, delete_run);
  return run_type != nullptr && PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace weft::python
