#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::probes {

/// What --per or --probe says of a function: `[FILE:]NAME[(PARAMETERS)]`. NAME may lack its outer
/// scopes and its template arguments, or be a symbol. Spaces and `const` make no difference.
class FunctionPattern {
 public:
  enum Match : uint8_t { kNone, kWithoutScope, kInFull };

  /// FILE may always have wildcards; the rest only if `is_glob`.
  FunctionPattern(std::string_view text, bool is_glob);

  bool allows_file(std::string_view path) const;
  Match match(std::string_view symbol) const;

  /// Empty if any will do.
  const std::string& file() const { return file_; }
  /// Without the file and the parameters.
  const std::string& name() const { return name_; }

 private:
  bool fits(const std::string& spelling) const;

  std::string file_;
  std::string name_;
  std::string wanted_;
  /// Every symbol that matches has this in it, which spares demangling the others.
  std::string stem_;
  bool is_glob_;
  /// It began with "::".
  bool is_in_full_ = false;
};

/// "(int, char const*) const" for a C++ function; else empty.
std::string parameters_of(std::string_view symbol);

/// "nav::Planner::plan" for "nav::Planner<int>::plan<float>".
std::string without_template_arguments(std::string_view name);
/// "plan" for the same.
std::string last_name_of(std::string_view name);

}  // namespace weft::probes
