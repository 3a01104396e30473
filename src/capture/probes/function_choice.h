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
  /// What the user gave.
  std::string wish;
};

class FunctionChooser {
 public:
  using Tell = std::function<void(const std::string&)>;
  using WishTest = std::function<bool(const std::string& wish)>;

  /// What is wrong with a name that `may_be_python` is kept until the end.
  FunctionChooser(const SystemSources& wanted, Tell tell, WishTest may_be_python);

  /// These names have come to mean Python functions.
  void yield_if(const WishTest& is_taken);
  /// No native function is wanted any longer.
  bool has_yielded_all() const;

  /// Looks into a file, and keeps it open only if it has a match.
  void consider(const CodeFile& file);
  /// Of the files since the last call. Throws UsageError, once, if a name for frames fits several
  /// functions, or a glob too many.
  std::vector<Choice> choose();

  /// For each name that has matched nothing. A likely mistake is given only once.
  std::vector<MissingFunction> explain_lacks(bool is_at_end);
  /// For a name of frames that has matched.
  MissingFunction explain_no_calls(const std::string& stream) const;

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
    bool has_yielded = false;
    /// Why it was refused, if that has not been told.
    std::string refusal;

    bool may_be_in(const symbols::Binary& file) const;
  };

  void settle(Wish& wish);
  void keep_best(Wish& wish, std::vector<Match>& matches);

  std::vector<Wish> wishes_;
  std::vector<std::string> paths_;
  Tell tell_;
  WishTest may_be_python_;
};

}  // namespace weft::probes
