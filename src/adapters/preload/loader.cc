#include "adapters/preload/loader.h"

#include <dlfcn.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "adapters/preload/imports.h"

// musl has none, and would refuse to start a program whose preload needs it.
#pragma weak dlvsym

namespace weft::preload {
namespace {

std::atomic<LookUp> found_dlsym;

Object own_object() { return Object::at(&found_dlsym); }

/// The version that every glibc has of it. A look-up that fails calls malloc, and a program's own
/// malloc may be what has called dlsym.
LookUp glibcs_dlsym() {
#if defined(__x86_64__)
  constexpr const char* kVersion = "GLIBC_2.2.5";
#elif defined(__aarch64__)
  constexpr const char* kVersion = "GLIBC_2.17";
#elif defined(__arm__)
  constexpr const char* kVersion = "GLIBC_2.4";
#elif defined(__riscv)
  constexpr const char* kVersion = "GLIBC_2.27";
#elif defined(__i386__)
  constexpr const char* kVersion = "GLIBC_2.0";
#else
  constexpr const char* kVersion = "GLIBC_2.34";
#endif
  const auto found = reinterpret_cast<LookUp>(dlvsym(RTLD_NEXT, "dlsym", kVersion));
  if (found == nullptr) __builtin_trap();
  return found;
}

void* dlvsym_past_preload(void* handle, const char* name, const char* version) {
  if (handle == RTLD_DEFAULT && same_text(name, "dlsym"))
    return reinterpret_cast<void*>(glibcs_dlsym());
  // A tail call, as that of dlsym is.
  return dlvsym(handle, name, version);
}

/// A library that wraps dlsym may ask dlvsym for the real one. It would get ours, which calls it.
void hide_from_wrapper(const Object& wrapper) {
  replace_imports(
      wrapper, [](const char* name) { return same_text(name, "dlvsym"); },
      [](const char*, void*) { return reinterpret_cast<void*>(dlvsym_past_preload); });
}

}  // namespace

bool is_glibc() { return dlvsym != nullptr; }

LookUp next_dlsym() {
  LookUp next = found_dlsym.load(std::memory_order_relaxed);
  if (next != nullptr) return next;
  const LookUp original = glibcs_dlsym();
  // A later library may wrap it too.
  next = reinterpret_cast<LookUp>(original(RTLD_NEXT, "dlsym"));
  // Only then, since a sanitizer calls dlsym before its own dl_iterate_phdr works.
  if (next != original) {
    found_dlsym.store(original, std::memory_order_relaxed);
    hide_from_wrapper(Object::at(reinterpret_cast<void*>(next)));
  }
  found_dlsym.store(next, std::memory_order_relaxed);
  return next;
}

void* look_up(void* handle, const char* name) {
  void* found = next_dlsym()(handle, name);
  // Keeps that from being a tail call.
  __asm__ volatile("" : "+r"(found));
  return found;
}

void* load_adapter(const char* file, const char* entry, const char* subject) {
  // The copy of another installation may be at work already.
  void* adapter = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
  if (adapter == nullptr) {
    const char* own_path = own_object().path();
    const char* slash = std::strrchr(own_path, '/');
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%.*s/../%s",
                  slash != nullptr ? static_cast<int>(slash - own_path) : 0, own_path, file);
    adapter = dlopen(path, RTLD_NOW);
  }
  void* function = adapter != nullptr ? look_up(adapter, entry) : nullptr;
  if (function == nullptr)
    std::fprintf(stderr, "weft: %s is not recorded: %s\n", subject, dlerror());
  return function;
}

template <class Test>
Object Object::first_that(Test test) {
  struct Search {
    Test test;
    Object object;
  } search{test, {}};
  const auto visit = [](dl_phdr_info* info, size_t, void* data) {
    auto& [test, object] = *static_cast<Search*>(data);
    object.path_ = info->dlpi_name;
    object.bias_ = info->dlpi_addr;
    object.segments_ = {info->dlpi_phdr, info->dlpi_phnum};
    if (test(object)) return 1;
    ++object.index_;
    return 0;
  };
  return dl_iterate_phdr(visit, &search) != 0 ? search.object : Object();
}

Object Object::at(const void* address) {
  return first_that([address](const Object& object) {
    // The first test spares a look at the segments of most objects.
    return reinterpret_cast<uintptr_t>(address) >= object.bias_ && object.contains(address);
  });
}

Object Object::number(size_t index) {
  return first_that([index](const Object& object) { return object.index_ == index; });
}

const Object::Segment* Object::segment_at(const void* address) const {
  const uintptr_t in_file = reinterpret_cast<uintptr_t>(address) - bias_;
  for (const Segment& segment : segments_) {
    if (segment.p_type == PT_LOAD && in_file - segment.p_vaddr < segment.p_memsz) return &segment;
  }
  return nullptr;
}

void* Object::find(const char* name, const char* version) const {
  void* library = exists() && !is_program() ? dlopen(path_, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* found = version != nullptr ? dlvsym(library, name, version) : look_up(library, name);
  dlclose(library);
  return found;
}

void* Object::binding(const char* name, const char* version) const {
  void* global = look_up(RTLD_DEFAULT, name);
  // A program that is not position-independent lends an address to a function that it imports.
  if (is_program() && contains(global)) global = next_definition(name);
  void* const candidates[] = {
      global, find(name),
      version != nullptr ? dlvsym(is_program() ? RTLD_NEXT : RTLD_DEFAULT, name, version) : nullptr,
      version != nullptr ? find(name, version) : nullptr};
  // Which of two would win depends on RTLD_DEEPBIND, and on which of them has versions.
  void* only = nullptr;
  for (void* candidate : candidates) {
    if (only == nullptr) only = candidate;
    if (candidate != nullptr && candidate != only) return nullptr;
  }
  return only;
}

void* Object::next_definition(const char* name) const {
  const size_t own_index = own_object().index_;
  if (!exists() || index_ >= own_index) return nullptr;
  for (size_t i = index_ + 1; i < own_index; ++i) {
    const Object preloaded = number(i);
    if (void* found = preloaded.find(name); preloaded.contains(found)) return found;
  }
  return look_up(RTLD_NEXT, name);
}

void Object::keep_loaded() const {
  if (exists() && !is_program()) dlopen(path_, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace weft::preload
