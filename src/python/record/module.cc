// weft._record: libweft for Python. The rest of the package is written over it, in Python.
#include "python/record/blocks.h"
#include "python/record/callers.h"
#include "python/record/calls.h"
#include "python/record/frame.h"
#include "python/record/run.h"
#include "python/record/start.h"

using namespace weft::python;

extern "C" [[gnu::visibility("default")]] PyObject* PyInit__record() {
  // Its state is the process's, as libweft's is, so it refuses interpreters with their own GIL.
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "weft._record", nullptr, -1};
  Ref module(PyModule_Create(&definition));
  const bool is_ready = module && Label::prepare_default_category() && prepare_callers() &&
                        prepare_blocks() && add_scopes(module.get()) && add_frames(module.get()) &&
                        add_runs(module.get()) && add_start(module.get()) &&
                        add_calls(module.get());
  return is_ready ? module.release() : nullptr;
}
