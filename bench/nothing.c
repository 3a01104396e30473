/* The floor of bench/python_scopes: a context manager that does nothing, in the quickest way that
 * CPython offers. `scope` does not even allocate. */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

static PyObject* the_block;

static PyObject* do_nothing(PyObject* self, PyObject* const* values, Py_ssize_t count) {
  (void)self, (void)values, (void)count;
  return Py_NewRef(Py_None);
}

static PyObject* scope(PyObject* module, PyObject* name) {
  (void)module, (void)name;
  return Py_NewRef(the_block);
}

static PyMethodDef methods[] = {
    {"__enter__", (PyCFunction)(void (*)(void))do_nothing, METH_FASTCALL, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))do_nothing, METH_FASTCALL, NULL},
    {0},
};
static PyType_Slot slots[] = {{Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"nothing.Block", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, slots};
static PyMethodDef functions[] = {{"scope", scope, METH_O, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "nothing", NULL, -1, functions};

PyMODINIT_FUNC PyInit_nothing(void) {
  PyObject* type = PyType_FromSpec(&spec);
  the_block = type != NULL ? PyObject_CallNoArgs(type) : NULL;
  return the_block != NULL ? PyModule_Create(&definition) : NULL;
}
