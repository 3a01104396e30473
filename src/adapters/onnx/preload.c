/* What `weft record` puts in LD_PRELOAD. Every child loads it, so it needs libc alone and has no
 * constructor. It loads the adapter, and with that libweft, when a program asks for the runtime. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void* (*LookUp)(void* handle, const char* name);
typedef const void* (*GetApiBase)(void);
typedef const void* (*Wrap)(const void* api_base);

static const char kEntry[] = "OrtGetApiBase";

static LookUp found_dlsym;
/* The adapter serves one runtime: the first that is asked for. */
static GetApiBase traced_runtime;

static LookUp next_dlsym(void) {
  LookUp next = __atomic_load_n(&found_dlsym, __ATOMIC_RELAXED);
  if (next != NULL) return next;
  static const char* const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17",
                                         "GLIBC_2.27", "GLIBC_2.4",   "GLIBC_2.0"};
  for (size_t i = 0; next == NULL && i < sizeof versions / sizeof *versions; ++i) {
    next = (LookUp)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
  }
  if (next == NULL) __builtin_trap();
  /* A later library may wrap it too. */
  next = (LookUp)next(RTLD_NEXT, "dlsym");
  __atomic_store_n(&found_dlsym, next, __ATOMIC_RELAXED);
  return next;
}

static const struct link_map* object_at(const void* address) {
  Dl_info info;
  struct link_map* object = NULL;
  return dladdr1(address, &info, (void**)&object, RTLD_DL_LINKMAP) != 0 ? object : NULL;
}

static const struct link_map* own_object(void) { return object_at(kEntry); }

/* The entry point of a runtime that the library at `path` links, or is. */
static void* entry_seen_by(const char* path) {
  void* library = *path != '\0' ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (library == NULL) return NULL;
  void* entry = next_dlsym()(library, kEntry);
  dlclose(library);
  return entry;
}

/* What `caller` would have been bound to without us. A plugin's runtime is not in the global
 * scope, and may differ from the program's. */
static void* entry_for(const void* caller) {
  const struct link_map* object = object_at(caller);
  void* entry = object != NULL ? entry_seen_by(object->l_name) : NULL;
  if (entry == NULL || object_at(entry) == object) entry = next_dlsym()(RTLD_NEXT, kEntry);
  /* Keeps that from being a tail call, which would make it the caller's RTLD_NEXT. */
  __asm__ volatile("" : "+r"(entry));
  return entry;
}

/* For a plugin that came here by a tail call, and so left no address. */
static void* any_entry(void) {
  void* entry = NULL;
  for (const struct link_map* object = own_object()->l_next; object != NULL && entry == NULL;
       object = object->l_next) {
    entry = entry_seen_by(object->l_name);
  }
  return entry;
}

static Wrap load_adapter(void) {
  const char* own_path = own_object()->l_name;
  const char* slash = strrchr(own_path, '/');
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/../libweft-onnx.so",
           slash != NULL ? (int)(slash - own_path) : 0, own_path);
  void* adapter = dlopen(path, RTLD_NOW);
  if (adapter != NULL) return (Wrap)next_dlsym()(adapter, "weft_onnx_wrap");
  fprintf(stderr, "weft: ONNX Runtime is not recorded: %s\n", dlerror());
  return NULL;
}

static const void* traced_api_base(void) {
  static const void* known;
  const void* base = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
  if (base != NULL) return base;
  base = __atomic_load_n(&traced_runtime, __ATOMIC_ACQUIRE)();
  const Wrap wrap = load_adapter();
  if (wrap != NULL) base = wrap(base);
  __atomic_store_n(&known, base, __ATOMIC_RELEASE);
  return base;
}

static GetApiBase traced(void* entry) {
  GetApiBase first = NULL;
  if (!__atomic_compare_exchange_n(&traced_runtime, &first, (GetApiBase)entry, false,
                                   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    return first == (GetApiBase)entry ? traced_api_base : (GetApiBase)entry;
  }
  /* The adapter calls the runtime at exit, whatever the program has closed by then. */
  const struct link_map* runtime = object_at(entry);
  if (runtime != NULL) dlopen(runtime->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  return traced_api_base;
}

EXPORTED const void* OrtGetApiBase(void) {
  void* entry = entry_for(__builtin_return_address(0));
  if (entry == NULL) entry = any_entry();
  return entry != NULL ? traced(entry)() : NULL;
}

__attribute__((noinline)) static void* look_up_entry(void* handle, const void* caller) {
  void* entry = next_dlsym()(handle, kEntry);
  /* A program that only probes must not find a runtime where there is none. */
  if (entry != NULL && object_at(entry) == own_object()) return entry_for(caller) ? entry : NULL;
  return entry != NULL && handle != RTLD_DEFAULT ? (void*)traced(entry) : entry;
}

/* Not strcmp: a sanitizer calls dlsym before its own strcmp works. */
static bool is_entry(const char* name) {
  for (size_t i = 0; i < sizeof kEntry; ++i) {
    if (name[i] != kEntry[i]) return false;
  }
  return true;
}

/* A look-up in a handle passes over LD_PRELOAD, and that is how most bindings find the runtime. */
EXPORTED void* dlsym(void* restrict handle, const char* restrict name) {
  if (handle != RTLD_NEXT && is_entry(name)) {
    return look_up_entry(handle, __builtin_return_address(0));
  }
  /* This must be a tail call, since the return address tells the loader where to search. */
  return next_dlsym()(handle, name);
}

/* GCC's AddressSanitizer refuses to start behind any preload, lest that hide its functions. We
 * define none of them. */
EXPORTED const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }
