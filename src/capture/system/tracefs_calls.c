#include "capture/system/tracefs_calls.h"

#include <stddef.h>
#include <tracefs.h>

const char* weft_tracefs_mount_point(void) {
  // Asked once: some versions allocate the answer each time, and it is not ours to free.
  static const char* path = NULL;
  if (path == NULL && tracefs_tracing_dir_is_mounted(false, &path) != 1) path = NULL;
  return path;
}

struct tracefs_instance* weft_tracefs_create(const char* root, const char* name) {
  // Left to itself, the library would mount tracefs for good. It copies the text.
  if (tracefs_set_tracing_dir((char*)root) != 0) return NULL;
  return tracefs_instance_create(name);
}

struct tracefs_instance* weft_tracefs_find(const char* root, const char* name) {
  return tracefs_instance_alloc(root, name);
}

void weft_tracefs_remove(struct tracefs_instance* instance) {
  tracefs_instance_destroy(instance);
  tracefs_instance_free(instance);
}

int weft_tracefs_write(struct tracefs_instance* instance, const char* file, const char* text) {
  return tracefs_instance_file_write(instance, file, text) < 0 ? -1 : 0;
}
