// What the recorder and the Python adapter tell each other about --per and --probe. It is a file in
// the capture's folder, which all of them map. Any process can write anything here, at any time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "format/atomic.h"

namespace weft::format {

constexpr char kPythonProbesFile[] = "python-probes";

/// Where a Python function comes from. The later, the likelier it is the one that is meant.
enum class PythonOrigin : uint32_t { kStandardLibrary, kPackage, kProgram };

/// How well a function fits a name; 0 is not at all. A full name is better than the end of one.
constexpr uint32_t python_rank(PythonOrigin origin, bool is_in_full) {
  return 2 * static_cast<uint32_t>(origin) + (is_in_full ? 2 : 1);
}
constexpr uint32_t kLeastProgramRank = python_rank(PythonOrigin::kProgram, false);
constexpr uint32_t kBestPythonRank = python_rank(PythonOrigin::kProgram, true);

/// One name of --per, or one glob of --probe.
struct PythonWish {
  char text[256];
  uint32_t is_for_frames;
  /// From the recorder: a native function is better than any of a lower rank.
  uint32_t least_rank;
  /// The lower rank of the best origin from which a function has been loaded. Within one origin,
  /// only calls decide, so that a function that is never called hides none of its neighbours.
  uint32_t best_rank;
  uint32_t was_called;
  /// For frames: the function that it has come to mean. That is its rank in the top byte, and a
  /// hash of its file and name.
  uint64_t meaning;
  /// How many there have been, by rank. So a better function counts from 0 again.
  uint64_t frames[kBestPythonRank + 1];
  uint32_t passed_over_notes[kBestPythonRank + 2];
};

struct PythonNote {
  enum Kind : uint32_t {
    kUnwritten,
    kLoaded,      // it has raised its wish's `best_rank`
    kChosen,      // it has become its wish's `meaning`
    kPassedOver,  // it fits a wish for frames and was called, but another is meant
    kSwitchedOff,
  };

  Kind kind;  // written last
  uint16_t wish;
  uint16_t rank;
  uint64_t time_ns;
  char file[80];  // without its folder
  char function[160];
};

/// For the recorder to see that a frame may never end.
struct OpenPythonFrame {
  uint64_t begin_ns;  // 0 if the place is free, and kFilling while the rest is written
  uint64_t number;
  uint32_t wish;
  uint32_t rank;

  static constexpr uint64_t kFilling = UINT64_MAX;
};

struct PythonProbes {
  static constexpr size_t kMostWishes = 256;
  static constexpr size_t kMostNotes = 256;
  static constexpr size_t kMostOpenFrames = 128;

  uint32_t wish_count;
  /// An interpreter has read the wishes.
  uint32_t was_read;
  uint32_t note_count;
  uint32_t name_bytes;

  // The times when an interpreter saw no calls, since a thread was deep in its stack.
  uint32_t pauses_begun;
  uint32_t pauses_ended;
  uint64_t last_pause_begin_ns;
  uint64_t last_pause_end_ns;

  PythonWish wishes[kMostWishes];
  PythonNote notes[kMostNotes];
  OpenPythonFrame open_frames[kMostOpenFrames];
  /// The program's own functions, to suggest one: a line "file:function" for each.
  char names[64 * 1024];
};

}  // namespace weft::format
