#pragma once

#include <string>

#include "capture/files/local_files.h"
#include "trace/trace.h"

namespace weft {

/// What a look at a new recording finds, for the lines that tell of it.
struct Preview {
  /// The real program, as find_main_subject gives it; empty if that is not known.
  std::string program;
  /// Whether `weft explain` has something to say.
  bool can_be_explained = false;
  /// How to get frames, where explain finds none. It may be empty.
  std::string_view advice;

  static Preview of(const Trace& trace);
  /// It reads only the end of a large file, so that a recorder's time and memory stay bounded.
  static Preview of_recording(LocalFiles& files, bool has_program_events);
};

}  // namespace weft
