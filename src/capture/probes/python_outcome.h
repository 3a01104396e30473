// What has become of one name in Python, and what to tell the user of that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/probes/missing_function.h"

namespace weft::probes {

struct PythonFunction {
  std::string file;
  std::string name;
  /// See format::python_rank.
  uint32_t rank = 0;

  /// As the user can give it.
  std::string in_full() const { return file + ":" + name; }
};

struct PythonOutcome {
  std::string text;
  bool is_for_frames = false;
  uint32_t least_rank = 0;

  // These are known only for frames.
  /// Of those that have been loaded.
  PythonFunction best;
  /// The one that gets the frames.
  std::optional<PythonFunction> chosen;
  /// The best of the others that were called.
  std::optional<PythonFunction> runner_up;
  bool was_ambiguous = false;

  /// Nothing if a native function has served. Its line is empty if none was looked for.
  std::optional<MissingFunction> native_lack;
  /// Why none could be looked for, if that is so.
  std::string native_refusal;

  /// This function was called, and got no frame. Returns a line if it fits as well as the chosen.
  std::optional<std::string> pass_over(const PythonFunction& function);

  struct Findings {
    bool has_python_run;
    uint32_t best_rank;
    bool was_called;
    /// A line "file:function" for each.
    std::string_view program_functions;
  };
  /// At the end: a line if the name has given nothing.
  std::optional<std::string> conclude(const Findings& findings);

  /// The line for that, once.
  std::optional<std::string> take_ambiguity();
};

}  // namespace weft::probes
