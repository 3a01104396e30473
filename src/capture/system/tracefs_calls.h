// The calls that we make to libtracefs, whose own header does not compile as C++. Those that
// return an int give -1 and set errno when they fail.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct tracefs_instance;

/// Where tracefs is mounted, or null. It mounts nothing.
const char* weft_tracefs_mount_point(void);

/// Each returns null when it fails. `root` is the top folder of tracefs.
struct tracefs_instance* weft_tracefs_create(const char* root, const char* name);
struct tracefs_instance* weft_tracefs_find(const char* root, const char* name);
/// Takes the instance out of the kernel, and frees it.
void weft_tracefs_remove(struct tracefs_instance* instance);

int weft_tracefs_write(struct tracefs_instance* instance, const char* file, const char* text);

#ifdef __cplusplus
}
#endif
