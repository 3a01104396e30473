/* A plugin that links the runtime, which its host then does not see. */
#include <onnxruntime_c_api.h>

const OrtApiBase* by_call(void) {
  const OrtApiBase* volatile base = OrtGetApiBase();
  return base;
}

const OrtApiBase* by_tail_call(void) { return OrtGetApiBase(); }
