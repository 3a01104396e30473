#include "adapters/python/probes/names.h"

#include <fnmatch.h>

#include <algorithm>

namespace weft::python::probes {
namespace {

using format::PythonOrigin;

constexpr size_t kNowhere = std::string_view::npos;

std::string dotted(std::string_view path) {
  path.remove_prefix(std::min(path.find_first_not_of("./"), path.size()));
  for (const std::string_view ending : {".py", "/__init__"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  std::string text(path);
  std::ranges::replace(text, '/', '.');
  return text;
}

/// "outer.inner" for "outer.<locals>.inner".
std::string without_locals(std::string_view name) {
  constexpr std::string_view kLocals = "<locals>.";
  std::string text(name);
  for (size_t at = 0; (at = text.find(kLocals, at)) != kNowhere;) text.erase(at, kLocals.size());
  return text;
}

/// The length of the longest end of `text` that fits, and begins a dotted part; or 0.
size_t longest_fit(const std::string& pattern, bool is_glob, const std::string& text) {
  for (size_t start = 0;; ++start) {
    const char* rest = text.c_str() + start;
    if (is_glob ? fnmatch(pattern.c_str(), rest, 0) == 0 : pattern == rest)
      return text.size() - start;
    start = text.find('.', start);
    if (start == kNowhere) return 0;
  }
}

}  // namespace

SourceFile::SourceFile(std::string_view path, std::string_view standard_library)
    : path(path), base_name(path.substr(path.rfind('/') + 1)), dotted_path(dotted(path)) {
  constexpr std::string_view kFrozen = "<frozen ";
  constexpr std::string_view kPackages = "-packages/";  // site- or dist-
  if (path.starts_with(kFrozen)) {
    origin = PythonOrigin::kStandardLibrary;
    module = dotted_path = path.substr(kFrozen.size(), path.size() - kFrozen.size() - 1);
    base_name = module.substr(module.rfind('.') + 1) + ".py";
  } else if (const size_t folder = path.rfind(kPackages); folder != kNowhere) {
    origin = PythonOrigin::kPackage;
    module = dotted(path.substr(folder + kPackages.size()));
  } else if (const size_t root = path.rfind(standard_library); root != kNowhere) {
    origin = PythonOrigin::kStandardLibrary;
    module = dotted(path.substr(root + standard_library.size()));
  } else {
    // Libraries give such names to the code that they generate.
    if (path.starts_with('<') && path != "<string>" && path != "<stdin>")
      origin = PythonOrigin::kPackage;
    module = dotted_path;
  }
}

Pattern::Pattern(std::string_view text, bool is_glob) : is_glob_(is_glob) {
  if (const size_t colon = text.find(':'); colon != kNowhere) {
    file_ = dotted(text.substr(0, colon));
    text.remove_prefix(colon + 1);
  }
  name_ = without_locals(text);
}

uint32_t Pattern::rank_of(const SourceFile& file, std::string_view qualified_name) const {
  const std::string name = without_locals(qualified_name);
  // Otherwise "handle*" would fit all that is in handlers.py.
  const bool may_name_module = name_.find('.') != kNowhere;
  const size_t fit =
      longest_fit(name_, is_glob_, may_name_module ? file.module + '.' + name : name);
  if (fit == 0 || (!file_.empty() && longest_fit(file_, true, file.dotted_path) == 0)) return 0;
  return format::python_rank(file.origin, fit >= name.size());
}

}  // namespace weft::python::probes
