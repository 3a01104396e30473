/* A layer that makes PoCL look like a card with a timer of its own: clGetDeviceAndHostTimer works,
 * the clock is a day ahead, and queued times are an hour out, so that nothing can rely on them. */
#include <CL/cl_layer.h>
#include <string.h>
#include <time.h>

static const cl_ulong hour_ns = 3600000000000;
static const cl_icd_dispatch* below;
static cl_icd_dispatch layer;

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                                void* value, size_t* size) {
  if (name != CL_PLATFORM_HOST_TIMER_RESOLUTION) {
    return below->clGetPlatformInfo(platform, name, room, value, size);
  }
  *(cl_ulong*)value = 1;
  return CL_SUCCESS;
}

static cl_int get_timers(cl_device_id device, cl_ulong* device_time, cl_ulong* host_time) {
  (void)device;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  *host_time = now.tv_sec * (cl_ulong)1000000000 + now.tv_nsec;
  *device_time = *host_time + 24 * hour_ns;
  return CL_SUCCESS;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void* value,
                                 size_t* size) {
  const cl_int status = below->clGetEventProfilingInfo(event, name, room, value, size);
  if (status == CL_SUCCESS) {
    *(cl_ulong*)value += (name == CL_PROFILING_COMMAND_QUEUED ? 23 : 24) * hour_ns;
  }
  return status;
}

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
  below = target_dispatch;
  layer.clGetPlatformInfo = get_platform_info;
  layer.clGetDeviceAndHostTimer = get_timers;
  layer.clGetEventProfilingInfo = get_profiling_info;
  const cl_uint own_entries = sizeof layer / sizeof(void*);
  *num_entries_ret = num_entries < own_entries ? num_entries : own_entries;
  *layer_dispatch_ret = &layer;
  return CL_SUCCESS;
}
