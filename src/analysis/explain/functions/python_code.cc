#include "analysis/explain/functions/python_code.h"

#include <map>
#include <set>

#include "trace/query/python.h"

namespace weft::explain {
namespace {

constexpr std::string_view kTopLevel = "<module>";

/// "numpy" for ".../site-packages/numpy/core/numeric.py". Empty if it is not installed.
std::string_view package_of(std::string_view file) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    const size_t place = file.rfind(folder);
    if (place == file.npos) continue;
    file.remove_prefix(place + folder.size());
    return file.substr(0, file.find('/'));
  }
  return {};
}

bool is_import_machinery(std::string_view file) {
  return file.starts_with("<frozen importlib") || file.find("/importlib/") != file.npos;
}

bool is_standard_library(std::string_view file) {
  return file.starts_with("<frozen ") ||
         (package_of(file).empty() &&
          (file.find("/lib/python3") != file.npos || file.find("/lib64/python3") != file.npos));
}

/// Decides for each call, callers first, whether it is the user's.
class OwnerFinder {
 public:
  OwnerFinder(const Trace& trace, std::span<const CallsiteId> innermost)
      : trace_(trace), innermost_(innermost), callers_(innermost.size()) {
    find_served_packages();
    find_script_lines();
  }

  bool is_own(CallsiteId id) {
    const std::string_view file = file_of(id);
    const std::string_view package = package_of(file);
    const CallsiteId caller = python_caller_of(id);
    Callers& callers = callers_[id.index()] = caller ? callers_[caller.index()] : Callers();
    callers.are_importing |= is_import_machinery(file);
    // Code that a library generated, as for a dataclass, is in "<string>". So is that of python -c.
    if (is_standard_library(file) || (file == "<string>" && caller && !callers.have_command))
      return false;
    const bool is_top_level = trace_.strings[trace_.callsites[id].function] == kTopLevel;
    // The function that imports a module says more than that module's top level.
    if (is_top_level && callers.have_own_function) return false;
    if (package.empty() || served_.contains(package)) {
      callers.have_own_function |= !is_top_level;
      callers.have_command |= file == "<string>" && !caller;
      callers.have_own |= !is_top_level || !is_launcher(trace_.callsites[id].file);
      return true;
    }
    if (callers.have_own || callers.are_importing) return false;
    if (callers.first_package.empty()) callers.first_package = package;
    return package == callers.first_package;
  }

 private:
  /// What holds for a call and those around it.
  struct Callers {
    bool have_own = false;
    bool have_own_function = false;
    bool have_command = false;
    bool are_importing = false;
    /// With no code of the user's around it, the package that was started stands for that.
    std::string_view first_package;
  };

  std::string_view file_of(CallsiteId id) const {
    return trace_.strings[trace_.callsites[id].file];
  }
  CallsiteId python_caller_of(CallsiteId id) const {
    const CallsiteId parent = trace_.callsites[id].parent_id;
    return parent ? innermost_[parent.index()] : parent;
  }
  auto python_calls() const {
    return trace_.callsites.ids() |
           std::views::filter([this](CallsiteId id) { return innermost_[id.index()] == id; });
  }

  /// A package whose function makes the frames is the service, if no other code has that name.
  void find_served_packages() {
    std::map<std::string_view, std::set<std::string_view>> packages_by_stream;
    for (const StringId stream : trace_.frames.column<&Frame::stream>())
      packages_by_stream.try_emplace(trace_.strings[stream]);
    for (const CallsiteId id : python_calls()) {
      const std::string_view name = trace_.strings[trace_.callsites[id].function];
      for (const std::string_view spelling : {name, name.substr(name.rfind('.') + 1)}) {
        const auto stream = packages_by_stream.find(spelling);
        if (stream != packages_by_stream.end() && !is_standard_library(file_of(id)))
          stream->second.insert(package_of(file_of(id)));
      }
    }
    for (const auto& [stream, packages] : packages_by_stream) {
      if (packages.size() == 1) served_.insert(*packages.begin());
    }
  }

  void find_script_lines() {
    std::set<CallsiteId> imports;
    for (const CallsiteId id : python_calls()) {
      if (is_import_machinery(file_of(id))) imports.insert(python_caller_of(id));
    }
    for (const CallsiteId id : python_calls()) {
      const Callsite call = trace_.callsites[id];
      if (!imports.contains(id)) lines_[call.file].insert(call.line.value_or(0));
    }
  }

  /// A script that only starts a package: one that pip made, or one that is seen at a single line.
  bool is_launcher(StringId script) {
    const std::string_view file = trace_.strings[script];
    return (!file.ends_with(".py") && file.find("/bin/") != file.npos) ||
           lines_[script].size() <= 1;
  }

  const Trace& trace_;
  std::span<const CallsiteId> innermost_;
  std::vector<Callers> callers_;
  std::set<std::string_view> served_;
  /// By file, the lines at which it was seen to do anything but import.
  std::map<StringId, std::set<int64_t>> lines_;
};

}  // namespace

PythonCode::PythonCode(const Trace& trace) : trace_(trace), innermost_(find_python_calls(trace)) {
  if (std::ranges::none_of(innermost_, [](CallsiteId call) { return bool{call}; })) return;
  OwnerFinder owners(trace, innermost_);
  std::map<std::pair<StringId, StringId>, uint32_t> functions;
  // By callsite: the file of its stack's innermost own call.
  std::vector<StringId> own_files(innermost_.size());
  calls_.resize(innermost_.size());
  for (const CallsiteId id : trace.callsites.ids()) {
    const Callsite row = trace.callsites[id];
    StringId& own_file = own_files[id.index()];
    if (row.parent_id) own_file = own_files[row.parent_id.index()];
    Call& call = calls_[id.index()];
    call.is_unread =
        !innermost(id) && (is_interpreter(id) || (row.parent_id && is_unread(row.parent_id)));
    if (!has(id)) continue;
    call.function = functions.try_emplace({row.function, row.file}, functions.size()).first->second;
    call.is_own = owners.is_own(id) && !(is_anonymous(id) && row.file == own_file);
    if (call.is_own) own_file = row.file;
  }
}

bool PythonCode::is_interpreter(CallsiteId call) const {
  return call && !has(call) && weft::is_interpreter(trace_, trace_.callsites[call].binary_id);
}

std::string_view PythonCode::library_of(CallsiteId call) const {
  const std::string_view file = trace_.strings[trace_.callsites[call].file];
  std::string_view library = package_of(file);
  if (library.empty() && is_standard_library(file)) {
    const size_t before =
        file.starts_with('<') ? file.find(' ') : file.find('/', file.rfind("/python3") + 1);
    library = file.substr(before + 1);
  }
  return library.substr(0, library.find_first_of("/.>"));
}

bool PythonCode::is_anonymous(CallsiteId call) const {
  const std::string_view name = trace_.strings[trace_.callsites[call].function];
  return has(call) && name.ends_with('>') && name != kTopLevel;
}

}  // namespace weft::explain
