/* A layer to put below Weft's. It writes a line to calls.txt for each call that makes a real driver
 * do more than it was asked to, and for some that tests wait for. */
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "layer_entries.h"

static void note(const char* call) {
  const int file = open("calls.txt", O_WRONLY | O_CREAT | O_APPEND, 0600);
  dprintf(file, "%s\n", call);
  close(file);
}

static cl_int set_callback(cl_event event, cl_int when, void (*callback)(cl_event, cl_int, void*),
                           void* data) {
  note("callback");
  return below->clSetEventCallback(event, when, callback, data);
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void* value,
                             size_t* size) {
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS) note("status");
  return below->clGetEventInfo(event, name, room, value, size);
}

static cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t room, void* value,
                              size_t* size) {
  note("kernel name");
  return below->clGetKernelInfo(kernel, name, room, value, size);
}

static cl_int flush(cl_command_queue queue) {
  note("flush");
  return below->clFlush(queue);
}

static cl_int release_event(cl_event event) {
  note("release");
  return below->clReleaseEvent(event);
}

static void fill_layer(cl_icd_dispatch* layer) {
  layer->clSetEventCallback = set_callback;
  layer->clGetEventInfo = get_event_info;
  layer->clGetKernelInfo = get_kernel_info;
  layer->clFlush = flush;
  layer->clReleaseEvent = release_event;
}
