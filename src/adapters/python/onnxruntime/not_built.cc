// In place of the rest of this folder, where ONNX Runtime's headers were not found.
#include "adapters/python/parts.h"
#include "adapters/python/scripts.h"

namespace weft::python {

void watch_onnxruntime() {
  when_imported("onnxruntime", [](PyObject* /*module*/) {
    PyErr_SetString(PyExc_RuntimeError, "Weft was built without ONNX Runtime's headers");
    give_up_on("onnxruntime");
  });
}

}  // namespace weft::python
