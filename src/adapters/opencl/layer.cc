// The entry points of the layer. A call goes from the loader through `sliced` and `hooked` to
// `driver`.
#include <CL/cl_layer.h>
#include <weft/weft.h>

#include <algorithm>
#include <atomic>

#include "adapters/opencl/driver.h"
#include "adapters/opencl/functions.h"
#include "adapters/opencl/hooks.h"

namespace weft::opencl {
namespace {

constexpr cl_uint kEntryCount = sizeof(cl_icd_dispatch) / sizeof(void*);

cl_icd_dispatch hooked;
cl_icd_dispatch sliced;

void fill_tables() {
  hooked = driver;
  hook_queues(hooked);
  hook_enqueues(hooked);
  hook_events(hooked);

#define WEFT_SLICE_CALLS_OF(function)         \
  if (driver.function != nullptr) {           \
    sliced.function = [](auto... arguments) { \
      WEFT_SCOPE("opencl", #function);        \
      return hooked.function(arguments...);   \
    };                                        \
  }
  WEFT_OPENCL_FUNCTIONS(WEFT_SLICE_CALLS_OF)
#undef WEFT_SLICE_CALLS_OF
}

}  // namespace
}  // namespace weft::opencl

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  static constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  static constexpr char kName[] = "Weft";
  const auto answer = [&](const auto& value) {
    return weft::opencl::answer(&value, sizeof value, param_value_size, param_value,
                                param_value_size_ret);
  };
  switch (param_name) {
    case CL_LAYER_API_VERSION: return answer(kVersion);
    case CL_LAYER_NAME: return answer(kName);
    default: return CL_INVALID_VALUE;
  }
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  using namespace weft::opencl;
  if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr) {
    return CL_INVALID_VALUE;
  }
  // Listed twice, the layer would be its own driver.
  static std::atomic_flag in_use;
  if (in_use.test_and_set()) return CL_INVALID_OPERATION;

  *num_entries_ret = std::min(num_entries, kEntryCount);
  std::memcpy(&driver, target_dispatch, *num_entries_ret * sizeof(void*));
  fill_tables();
  *layer_dispatch_ret = &sliced;
  return CL_SUCCESS;
}
