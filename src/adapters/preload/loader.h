// What the preload asks of the dynamic loader. A look-up that fails leaves an error for dlerror.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <span>

/// The versions that glibc's dlsym has, on one architecture or another.
#define WEFT_DLSYM_VERSIONS(X) \
  X("GLIBC_2.34") X("GLIBC_2.2.5") X("GLIBC_2.17") X("GLIBC_2.27") X("GLIBC_2.4") X("GLIBC_2.0")

namespace weft::preload {

/// Under musl, the preload loads and does nothing.
bool is_glibc();

using LookUp = void* (*)(void* handle, const char* name);

/// The dlsym that the program would have called without us.
LookUp next_dlsym();
/// That dlsym, with the preload as its caller.
void* look_up(void* handle, const char* name);

/// The function `entry` of the adapter `file`. If there is none, says that `subject` is not
/// recorded, and returns null.
void* load_adapter(const char* file, const char* entry, const char* subject);

/// Not strcmp: a sanitizer calls dlsym before its own strcmp works.
inline bool same_text(const char* one, const char* other) {
  for (; *one == *other; ++one, ++other) {
    if (*one == '\0') return true;
  }
  return false;
}

/// The program, or a library that is loaded.
class Object {
 public:
  using Segment = ElfW(Phdr);

  static Object at(const void* address);
  /// In the order of loading. The program is 0.
  static Object number(size_t index);

  bool exists() const { return path_ != nullptr; }
  bool is_program() const { return exists() && index_ == 0; }
  const char* path() const { return path_; }
  /// What is added to the addresses in its file.
  uintptr_t bias() const { return bias_; }
  std::span<const Segment> segments() const { return segments_; }

  /// The loaded segment that holds `address`, if any.
  const Segment* segment_at(const void* address) const;
  bool contains(const void* address) const { return segment_at(address) != nullptr; }

  /// The definition of `name` in this library, or in one that it links.
  void* find(const char* name, const char* version = nullptr) const;
  /// What its reference to `name` is bound to. Null if that is not certain.
  void* binding(const char* name, const char* version = nullptr) const;
  /// What RTLD_NEXT gives it. Null unless it is the program, or was preloaded before us.
  void* next_definition(const char* name) const;
  /// Makes dlclose leave it loaded.
  void keep_loaded() const;

 private:
  template <class Test>
  static Object first_that(Test test);

  const char* path_ = nullptr;
  size_t index_ = 0;
  uintptr_t bias_ = 0;
  std::span<const Segment> segments_;
};

}  // namespace weft::preload
