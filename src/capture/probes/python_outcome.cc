#include "capture/probes/python_outcome.h"

#include <fmt/core.h>

#include "base/spelling.h"
#include "base/text.h"
#include "format/python_probes.h"

namespace weft::probes {
namespace {

std::string last_part_of(std::string_view name) {
  return std::string(name.substr(name.find_last_of(".:") + 1));
}

std::optional<std::string> nearest_python_function(const std::string& text, std::string_view list) {
  const std::vector<std::string_view> functions = split(list, '\n');
  std::vector<std::string> last_parts;
  last_parts.reserve(functions.size());
  for (const std::string_view function : functions) last_parts.push_back(last_part_of(function));
  std::string wanted = last_part_of(text);
  std::erase(wanted, '*');
  const auto nearest = wanted.empty() ? std::nullopt : nearest_name(wanted, last_parts);
  if (!nearest) return std::nullopt;
  const std::string_view function =
      functions[static_cast<size_t>(std::ranges::find(last_parts, *nearest) - last_parts.begin())];
  const bool has_file = text.find(':') != std::string::npos;
  return std::string(has_file ? function : function.substr(function.rfind(':') + 1));
}

}  // namespace

std::optional<std::string> PythonOutcome::pass_over(const PythonFunction& function) {
  if (!runner_up || function.rank > runner_up->rank) runner_up = function;
  // A library's may still give way to one that the program loads later, so it waits until the end.
  if (function.rank < format::kLeastProgramRank) return std::nullopt;
  return take_ambiguity();
}

std::optional<std::string> PythonOutcome::take_ambiguity() {
  if (!chosen || !runner_up || runner_up->rank != chosen->rank ||
      std::exchange(was_ambiguous, true))
    return std::nullopt;
  return fmt::format(
      "--per {} is ambiguous: it takes {}, which was called first, and not {}; give one of these "
      "names",
      text, chosen->in_full(), runner_up->in_full());
}

std::optional<std::string> PythonOutcome::conclude(const Findings& findings) {
  const bool is_programs = findings.best_rank >= format::kLeastProgramRank;
  if (!is_for_frames && (findings.was_called || is_programs)) return std::nullopt;
  if (chosen) return take_ambiguity();
  if (!native_lack && !findings.was_called && !is_programs) return std::nullopt;

  const std::string as_native =
      native_refusal.empty() ? "" : "; as for native functions: " + native_refusal;
  const auto nearest = nearest_python_function(text, findings.program_functions);
  if (best.rank != 0) {
    const auto other = runner_up ? runner_up->in_full() : is_programs ? std::nullopt : nearest;
    return fmt::format("{} in {} was never called{}", best.name, best.file,
                       other         ? fmt::format("; did you mean {}?", *other)
                       : is_programs ? ""
                                     : as_native);
  }
  if (nearest) return fmt::format("no Python function {}; did you mean {}?", text, *nearest);
  if (native_lack && !native_lack->line.empty()) {
    if (!findings.has_python_run || native_lack->is_likely_mistake) return native_lack->line;
    if (findings.best_rank != 0) return std::nullopt;
    return fmt::format(
        "no function {}, in the Python modules or the native libraries that were loaded", text);
  }
  if (!findings.has_python_run)
    return fmt::format("no Python function {}, since no Python 3.10 or later ran{}", text,
                       as_native);
  if (findings.best_rank != 0 && as_native.empty()) return std::nullopt;
  return fmt::format("no Python function {} was {}{}", text,
                     findings.best_rank != 0 ? "called" : "loaded", as_native);
}

}  // namespace weft::probes
