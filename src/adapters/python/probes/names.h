// What a Python function is called, and whether the user's name fits it.
#pragma once

#include <string>
#include <string_view>

#include "format/python_probes.h"

namespace weft::python::probes {

struct SourceFile {
  /// `path` is a code object's co_filename.
  SourceFile(std::string_view path, std::string_view standard_library);

  std::string path;
  /// "service.py"
  std::string base_name;
  /// "opt.app.pkg.service", for /opt/app/pkg/service.py.
  std::string dotted_path;
  /// The end of that from a library's root on. The program's own root is not known.
  std::string module;
  format::PythonOrigin origin = format::PythonOrigin::kProgram;
};

/// `[FILE:]NAME`. NAME is a qualified name, with or without its module, or the end of one. FILE is
/// the end of a path, or a module.
class Pattern {
 public:
  /// FILE may always have wildcards; NAME only if `is_glob`.
  Pattern(std::string_view text, bool is_glob);

  /// As format::python_rank gives it; 0 if the function does not fit.
  uint32_t rank_of(const SourceFile& file, std::string_view qualified_name) const;

 private:
  std::string file_;
  std::string name_;
  bool is_glob_;
};

}  // namespace weft::python::probes
