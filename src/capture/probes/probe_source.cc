// Decides where to look for the functions: among the native ones, among Python's, or both.
#include "capture/probes/probe_source.h"

#include <algorithm>

#include "capture/probes/function_pattern.h"
#include "capture/probes/python_source.h"
#include "capture/probes/uprobe_source.h"

namespace weft {
namespace probes {
namespace {

bool is_python_only(const PythonSource::Wish& wish) {
  return FunctionPattern(wish.text, false).file().ends_with(".py");
}

/// Not if it is in C++, or names one of those native files.
bool can_be_python(const std::string& text, std::span<const std::string> paths) {
  if (text.find("::") != std::string::npos || text.find('(') != std::string::npos ||
      text.size() >= sizeof format::PythonWish::text) {
    return false;
  }
  const FunctionPattern pattern(text, false);
  if (pattern.file().empty()) return true;
  return pattern.file().find(".so") == std::string::npos &&
         std::ranges::none_of(paths, [&](const auto& path) { return pattern.allows_file(path); });
}

std::vector<PythonSource::Wish> python_wishes(const SystemSources& wanted,
                                              std::span<const std::string> paths) {
  std::vector<PythonSource::Wish> wishes;
  for (const auto* texts : {&wanted.frame_functions, &wanted.probe_globs}) {
    for (const std::string& text : *texts) {
      if (can_be_python(text, paths) && wishes.size() < format::PythonProbes::kMostWishes)
        wishes.push_back({text, texts == &wanted.frame_functions});
    }
  }
  return wishes;
}

bool has_python(std::span<const std::string> paths) {
  return std::ranges::any_of(paths, [](const std::string& path) {
    const CodeFile file = open_code_file(path);
    return file && is_python(*file);
  });
}

/// It may name a script, or a native program whose job is to start Python.
bool sounds_like_python(const std::string& word) {
  const std::string name = base_name_of(word);
  return name.ends_with(".py") || name.starts_with("python") ||
         std::ranges::count(std::array{"uv", "uvx", "pixi", "mamba", "micromamba"}, name) != 0;
}

std::vector<std::string> files_of(pid_t pid) {
  std::vector<std::string> paths;
  for (const symbols::Mapping& mapping : symbols::read_mappings(pid)) {
    if (mapping.path.starts_with('/')) paths.push_back(mapping.path);
  }
  return paths;
}

/// Null if no name can mean a Python function that we can reach.
std::unique_ptr<PythonSource> prepare_python(const SystemContext& context,
                                             const Forecast& forecast) {
  const std::vector<std::string> paths =
      context.attached ? files_of(*context.attached) : forecast.paths;
  std::vector<PythonSource::Wish> wishes = python_wishes(context.wanted, paths);
  if (wishes.empty()) return nullptr;
  const bool is_expected = std::ranges::any_of(context.command, sounds_like_python) ||
                           std::ranges::any_of(wishes, is_python_only) || has_python(paths);
  if (context.launches_command && context.has_adapters) {
    if (!is_expected && forecast.is_complete) return nullptr;
    return std::make_unique<PythonSource>(context, std::move(wishes), is_expected);
  }
  if (is_expected) {
    context.tell(context.launches_command
                     ? "with --no-adapters, --per and --probe find only native functions, and not "
                       "Python's"
                     : "in a running process, --per and --probe find only native functions; for "
                       "Python's, start it with weft record --per NAME -- python ...");
  }
  return nullptr;
}

}  // namespace
}  // namespace probes

std::vector<std::unique_ptr<ProbeSource>> ProbeSource::prepare(const SystemContext& context) {
  using namespace probes;
  const size_t names = context.wanted.frame_functions.size() + context.wanted.probe_globs.size();
  std::vector<std::unique_ptr<ProbeSource>> sources;
  if (names == 0) return sources;
  const Forecast forecast = forecast_files(context.command);
  std::unique_ptr<PythonSource> python = prepare_python(context, forecast);
  const bool may_all_be_python = python && python->wishes().size() == names;
  try {
    if (may_all_be_python && std::ranges::all_of(python->wishes(), is_python_only)) {
      python->go_alone("");
    } else {
      sources.push_back(prepare_uprobes(context, forecast, python.get()));
    }
  } catch (const NoUprobes& error) {
    if (!may_all_be_python) throw;
    if (!python->is_expected()) {
      throw Error(std::string(error.what()) +
                  "; a Python function needs neither, if you give its file, as in app.py:handle");
    }
    python->go_alone(error.what());
  }
  if (python) sources.push_back(std::move(python));
  return sources;
}

}  // namespace weft
