/* Just enough of OpenCL 1.2 for client.c, for systems on which PoCL does not load. Each command is
 * done when its call returns. Nothing is ever freed. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int memory;
static cl_command_queue_properties queue_flags;
#define HANDLE ((void*)&memory)

static cl_int answer(const void* bytes, size_t size, size_t room, void* value, size_t* size_out) {
  if (value != NULL && room < size) return CL_INVALID_VALUE;
  if (value != NULL) memcpy(value, bytes, size);
  if (size_out != NULL) *size_out = size;
  return CL_SUCCESS;
}
#define QUERY cl_uint name, size_t room, void *value, size_t *size_out
#define ANSWER(type, result) answer(&(type){result}, sizeof(type), room, value, size_out)

static void* created(cl_int* status) {
  if (status != NULL) *status = CL_SUCCESS;
  return HANDLE;
}

/* An event is the time of its command. */
static cl_int done(cl_event* event) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (event != NULL) {
    cl_ulong* time = malloc(sizeof *time);
    *time = now.tv_sec * 1000000000ull + now.tv_nsec;
    *event = (cl_event)time;
  }
  return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != NULL) *platforms = HANDLE;
  if (count != NULL) *count = 1;
  return CL_SUCCESS;
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id* devices, cl_uint* count) {
  if (devices != NULL) *devices = HANDLE;
  if (count != NULL) *count = 1;
  return CL_SUCCESS;
}
cl_int clGetDeviceInfo(cl_device_id device, QUERY) {
  return name == CL_DEVICE_NAME ? answer("tiny", 5, room, value, size_out) : CL_INVALID_VALUE;
}
cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* status) {
  return created(status);
}
cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties flags, cl_int* status) {
  queue_flags = flags;
  return created(status);
}
cl_int clGetCommandQueueInfo(cl_command_queue queue, QUERY) {
  if (name == CL_QUEUE_PROPERTIES) return ANSWER(cl_command_queue_properties, queue_flags);
  return name == CL_QUEUE_DEVICE ? ANSWER(void*, HANDLE) : CL_INVALID_VALUE;
}
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* status) {
  return created(status);
}
cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint count,
                           const cl_event* after, cl_event* event) {
  memcpy(&memory, pattern, sizeof memory);
  return done(event);
}
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* to, cl_uint count, const cl_event* after,
                           cl_event* event) {
  memcpy(to, &memory, sizeof memory);
  return done(event);
}
cl_int clFlush(cl_command_queue queue) { return CL_SUCCESS; }
cl_int clFinish(cl_command_queue queue) { return CL_SUCCESS; }
cl_int clRetainEvent(cl_event event) { return CL_SUCCESS; }
cl_int clReleaseEvent(cl_event event) { return CL_SUCCESS; }
cl_int clGetEventInfo(cl_event event, QUERY) {
  return name == CL_EVENT_COMMAND_EXECUTION_STATUS ? ANSWER(cl_int, CL_COMPLETE) : CL_INVALID_VALUE;
}
cl_int clGetEventProfilingInfo(cl_event event, QUERY) {
  return ANSWER(cl_ulong, *(cl_ulong*)event + (name - CL_PROFILING_COMMAND_QUEUED));
}
cl_int clSetEventCallback(cl_event event, cl_int status, void (*notify)(cl_event, cl_int, void*),
                          void* data) {
  notify(event, status, data);
  return CL_SUCCESS;
}
