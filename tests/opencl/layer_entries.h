/* The entry points of a test's layer, which defines fill_layer. */
#pragma once

#include <CL/cl_layer.h>
#include <string.h>

static const cl_icd_dispatch* below;
static void fill_layer(cl_icd_dispatch* layer);

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value_size >= sizeof version) memcpy(param_value, &version, sizeof version);
  if (param_value_size_ret != NULL) *param_value_size_ret = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  static cl_icd_dispatch layer;
  below = target_dispatch;
  fill_layer(&layer);
  const cl_uint own_entries = sizeof layer / sizeof(void*);
  *num_entries_ret = num_entries < own_entries ? num_entries : own_entries;
  *layer_dispatch_ret = &layer;
  return CL_SUCCESS;
}
