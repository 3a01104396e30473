// What `weft record` puts in LD_PRELOAD. Every child loads it, so it needs libc alone, and loads
// an adapter only when the program uses that adapter's library.
//
// It defines no function of those libraries, since a program would then find them where they are
// not. It lets the loader bind as usual, and then replaces what was found: in each object's
// imports, and in the answers of dlsym.
#include <dlfcn.h>

#include <cerrno>
#include <initializer_list>

#include "adapters/preload/hook.h"
#include "adapters/preload/imports.h"
#include "adapters/preload/loader.h"

#define WEFT_EXPORTED extern "C" [[gnu::visibility("default")]]

namespace weft::preload {
namespace {

/// Not inlined, since a caller with local variables in memory makes no tail call.
[[gnu::noinline]] auto stand_in_maker(const char* name) -> decltype(Hook::stand_in) {
  for (const Hook& hook : {WEFT_HOOKS}) {
    if (hook.is_wanted(name)) return hook.stand_in;
  }
  return nullptr;
}

bool is_adapted(const char* name) { return stand_in_maker(name) != nullptr; }

void* stand_in_for_import(const char* name, void* function) {
  return stand_in_maker(name)(name, function, FoundBy::kImport);
}

void adapt_imports(const Object& object) {
  const int saved = errno;
  if (replace_imports(object, is_adapted, stand_in_for_import)) dlerror();
  for (const Hook& hook : {WEFT_HOOKS}) {
    if (hook.notice != nullptr) hook.notice(object);
  }
  errno = saved;
}

/// Null if the loader's own answer should stand.
[[gnu::noinline]] void* adapted_answer(void* handle, const char* name, const void* return_address) {
  const Object caller = Object::at(return_address);
  void* function = handle == RTLD_NEXT      ? caller.next_definition(name)
                   : handle == RTLD_DEFAULT ? caller.binding(name)
                                            : look_up(handle, name);
  // A driver's calls of its own functions are not the program's.
  if (function == nullptr || caller.contains(function)) return nullptr;
  void* stand_in = stand_in_maker(name)(name, function, FoundBy::kDlsym);
  dlerror();
  return stand_in != function ? stand_in : nullptr;
}

bool hears_of_objects = false;

/// A program that is built for gprof keeps __gmon_start__ to itself, and some linkers leave the
/// call of it out of any program.
[[gnu::constructor]] void adapt_program() {
  if (!is_glibc()) return;
  adapt_imports(Object::number(0));
  for (size_t i = 1; !hears_of_objects && Object::number(i).exists(); ++i) {
    adapt_imports(Object::number(i));
  }
}

}  // namespace

/// glibc's start files make each object call this, once it is bound and before its constructors.
WEFT_EXPORTED void __gmon_start__() {
  if (!is_glibc()) return;
  hears_of_objects = true;
  const Object caller = Object::at(__builtin_return_address(0));
  if (!caller.is_program()) adapt_imports(caller);
}

WEFT_EXPORTED void* weft_dlsym(void* handle, const char* name) {
  if (is_adapted(name)) {
    if (void* function = adapted_answer(handle, name, __builtin_return_address(0))) return function;
  }
  // This must be a tail call, since the return address tells the loader where to search.
  return next_dlsym()(handle, name);
}

// None of these is a default version, so musl's loader passes over them all.
#define WEFT_AS_DLSYM(version) __asm__(".symver weft_dlsym, dlsym@" version);
WEFT_DLSYM_VERSIONS(WEFT_AS_DLSYM)

/// GCC's AddressSanitizer refuses to start behind any preload, lest that hide its functions. We
/// define none of them.
WEFT_EXPORTED const char* __asan_default_options() { return "verify_asan_link_order=0"; }

}  // namespace weft::preload
