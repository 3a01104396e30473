#include "analysis/explain/report/function_words.h"

#include <fmt/core.h>

#include "analysis/explain/report/words.h"

namespace weft::explain {
namespace {

/// So many of the program's own functions fit on a line.
constexpr int kMostCalls = 3;

std::string file_name(std::string_view path) { return label(path.substr(path.rfind('/') + 1)); }

/// " (planner.cc:88)"
std::string place_of(const Trace& trace, CallsiteId call) {
  const Callsite row = trace.callsites[call];
  if (!row.file || !row.line) return "";
  return fmt::format(" ({}:{})", file_name(trace.strings[row.file]), *row.line);
}

/// "; absent from typical frames"
std::string compare_with_typical(const FunctionFinding& function) {
  if (function.is_new) return "; absent from typical frames";
  return function.typical > 0
             ? fmt::format("; about {} in typical frames", format_duration(function.typical))
             : "";
}

}  // namespace

std::string function_label(const Index& index, CallsiteId call) {
  const Trace& trace = index.trace;
  if (const std::string_view name = index.stacks.name_of(call); !name.empty()) return label(name);
  const BinaryId binary = trace.callsites[call].binary_id;
  return binary ? "nameless code of " + file_name(trace.strings[trace.binaries[binary].path])
                : "generated code";
}

std::string function_in_sentence(const Index& index, CallsiteId call) {
  return function_label(index, call) +
         (index.stacks.python.has(call) ? place_of(index.trace, call) : "");
}

std::string describe_calls(const Index& index, CallsiteId call) {
  const Stacks& stacks = index.stacks;
  std::string text;
  FunctionId last;
  int own_calls = 0;
  stacks.for_each_call(call, [&](CallsiteId next) {
    const bool is_own = !stacks.is_runtime(next);
    if (own_calls == kMostCalls || (!is_own && next != call) || stacks.function_of(next) == last)
      return;
    last = stacks.function_of(next);
    text += (text.empty() ? "" : " ← ") + function_label(index, next);
    if ((is_own || stacks.python.has(next)) && own_calls++ == 0)
      text += place_of(index.trace, next);
  });
  return text;
}

std::string list_hot_spots(const Index& index, std::span<const HotSpot> spots) {
  std::string text;
  for (const auto& [call, share] : spots)
    text += fmt::format("{}{} in {}", text.empty() ? "" : ", ", format_share(share),
                        function_label(index, call));
  return text;
}

std::string function_note(const Index& index, const Cause& cause) {
  const FunctionFinding& function = cause.function;
  switch (function.verdict) {
    case FunctionFinding::Verdict::kNone: return "";
    case FunctionFinding::Verdict::kSpread: return "no one function has most of that";
    case FunctionFinding::Verdict::kTooFewSamples:
      return fmt::format("too few samples ({}) to name a function", function.samples);
    case FunctionFinding::Verdict::kNamed: break;
  }
  std::string text =
      fmt::format("+{} in {}", format_duration(std::min(function.excess, cause.excess)),
                  describe_calls(index, function.call));
  if (function.callee) text += ", mostly in " + function_label(index, function.callee);
  if (const PythonCode& python = index.stacks.python; python.has(function.callee) &&
                                                      !python.is_own(function.callee) &&
                                                      !python.library_of(function.callee).empty())
    text += " of " + label(python.library_of(function.callee));
  const std::string_view system_call = index.stacks.system_call_of(function.example);
  if (!system_call.empty() && system_call != index.stacks.name_of(function.call) &&
      index.stacks.is_runtime(function.call))
    text += ", in the system call " + label(system_call);
  return text + compare_with_typical(function);
}

}  // namespace weft::explain
