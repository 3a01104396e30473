/* A layer that makes PoCL look like a card with a timer of its own: clGetDeviceAndHostTimer works,
 * and the clock is a day ahead. TIMER_ERROR_NS and QUEUED_ERROR_NS put the timer and the queued
 * times out by that much. starts.txt gets each command's start: its stamp, and its true trace time.
 */
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "layer_entries.h"

static const long long day_ns = 86400000000000;
static const clockid_t pocl_clock = CLOCK_MONOTONIC_RAW;

static long long now_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long setting(const char* name) {
  const char* text = getenv(name);
  return text != NULL ? atoll(text) : 0;
}

static void note_start(long long stamp) {
  long long narrowest = day_ns;
  long long offset = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const long long before = now_ns(CLOCK_BOOTTIME);
    const long long reading = now_ns(pocl_clock);
    const long long width = now_ns(CLOCK_BOOTTIME) - before;
    if (width >= narrowest) continue;
    narrowest = width;
    offset = before + width / 2 - reading;
  }
  const int file = open("starts.txt", O_WRONLY | O_CREAT | O_APPEND, 0600);
  dprintf(file, "%lld %lld\n", stamp, stamp + offset);
  close(file);
}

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
  *host_time = now_ns(pocl_clock);
  *device_time = *host_time + day_ns + setting("TIMER_ERROR_NS");
  return CL_SUCCESS;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void* value,
                                 size_t* size) {
  const cl_int status = below->clGetEventProfilingInfo(event, name, room, value, size);
  if (status != CL_SUCCESS) return status;
  cl_ulong* stamp = value;
  if (name == CL_PROFILING_COMMAND_START) note_start((long long)*stamp);
  *stamp += day_ns + (name == CL_PROFILING_COMMAND_QUEUED ? setting("QUEUED_ERROR_NS") : 0);
  return status;
}

static void fill_layer(cl_icd_dispatch* layer) {
  layer->clGetPlatformInfo = get_platform_info;
  layer->clGetDeviceAndHostTimer = get_timers;
  layer->clGetEventProfilingInfo = get_profiling_info;
}
