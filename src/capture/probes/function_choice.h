// Which functions the user means, in each file as it becomes known.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "capture/probes/function_pattern.h"
#include "capture/probes/missing_function.h"
#include "capture/probes/program_files.h"
#include "config/system_sources.h"

namespace weft::probes {

/// One function in one file.
struct Choice {
  CodeFile file;
  std::string name;
  /// Empty unless its calls are frames.
  std::string stream;
  /// Its overloads, and the compiler's copies.
  std::vector<symbols::Function> bodies;
};

class FunctionChooser {
 public:
  using Tell = std::function<void(const std::string&)>;

  FunctionChooser(const SystemSources& wanted, Tell tell);

  /// Looks into a file, and keeps it open only if it has a match.
  void consider(const CodeFile& file);
  /// Of the files since the last call. Throws UsageError, once, if a name for frames fits several
  /// functions, or a glob too many.
  std::vector<Choice> choose();

  /// For each name that has matched nothing. A likely mistake is given only once.
  std::vector<MissingFunction> explain_lacks();
  /// For a name of frames that has matched.
  std::string explain_no_calls(const std::string& stream) const;

 private:
  struct Match {
    CodeFile file;
    symbols::Function function;
    std::string name;
    int rank = 0;
  };

  struct Wish {
    std::string text;
    bool is_for_frames = false;
    FunctionPattern pattern;
    std::vector<Match> matches;
    /// For frames: the function that it came to mean, without template arguments.
    std::string meaning;
    /// The files that have it.
    std::set<std::string> paths;
    bool is_settled = false;
    bool was_refused = false;
  };

  void keep_best(Wish& wish, std::vector<Match>& matches);

  std::vector<Wish> wishes_;
  std::vector<std::string> paths_;
  Tell tell_;
};

}  // namespace weft::probes
