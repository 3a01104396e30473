#pragma once

namespace weft::preload {

class Object;

enum class FoundBy { kImport, kDlsym };

/// What brings one adapter into a program. Like the rest of the preload, it may use libc alone.
struct Hook {
  /// Asked of every name that a program imports or looks up. It may call nothing but same_text.
  bool (*is_wanted)(const char* name);
  /// What to call in place of `function`, which is some library's `name`; or that same function.
  /// A stand-in calls load_adapter once the program turns out to use the library.
  void* (*stand_in)(const char* name, void* function, FoundBy found_by);
  /// If it is given, it is shown each object as that is loaded.
  void (*notice)(const Object& object) = nullptr;
};

/// NAME_hook, for each adapter NAME that has STAND_INS in its CMakeLists.txt.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): they are constinit.
extern constinit const Hook WEFT_HOOKS;

}  // namespace weft::preload
