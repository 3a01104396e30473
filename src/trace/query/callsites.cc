#include "trace/query/callsites.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "trace/query/python.h"
#include "trace/query/subjects.h"

namespace weft {
namespace {

/// False for the kernel, memory such as "[vdso]", Python's interpreter and the system's libraries.
bool is_own_code(const Trace& trace, BinaryId id) {
  constexpr std::array<std::string_view, 2> kLibraryFolders = {"/lib", "/usr/lib"};
  const std::string_view path = trace.strings[trace.binaries[id].path];
  if (trace.binaries[id].is_kernel || path.empty() || path.starts_with('[') ||
      is_interpreter(trace, id))
    return false;
  return file_name_of(trace, id).find(".so") == std::string_view::npos ||
         std::ranges::none_of(kLibraryFolders, [&](auto start) { return path.starts_with(start); });
}

/// For each callsite: the innermost one of its stack that is own code, if any.
std::vector<CallsiteId> find_own_callsites(const Trace& trace) {
  std::vector<bool> is_own(trace.binaries.size());
  for (const BinaryId id : trace.binaries.ids()) is_own[id.index()] = is_own_code(trace, id);
  std::vector<CallsiteId> own(trace.callsites.size());
  for (const CallsiteId id : trace.callsites.ids()) {
    const Callsite callsite = trace.callsites[id];
    if (callsite.binary_id && is_own[callsite.binary_id.index()]) {
      own[id.index()] = id;
    } else if (callsite.parent_id) {
      own[id.index()] = own[callsite.parent_id.index()];
    }
  }
  return own;
}

/// The own binary with the most nameless samples. None unless those are most of its samples, and a
/// tenth of all that the subjects have.
BinaryId find_stripped_binary(const Trace& trace) {
  struct Samples {
    size_t named = 0;
    size_t nameless = 0;
  };
  const std::vector<bool> subjects = find_subjects(trace);
  const std::vector<CallsiteId> own = find_own_callsites(trace);
  std::vector<Samples> by_binary(trace.binaries.size());
  size_t all = 0;
  for (const StackSample sample : trace.stack_samples.rows()) {
    const ProcessId process = sample.utid ? trace.threads[sample.utid].upid : ProcessId();
    if (!process || !subjects[process.index()] || !sample.callsite_id) continue;
    ++all;
    if (const CallsiteId id = own[sample.callsite_id.index()]) {
      Samples& samples = by_binary[trace.callsites[id].binary_id.index()];
      ++(trace.callsites[id].function ? samples.named : samples.nameless);
    }
  }
  const auto most = std::ranges::max_element(by_binary, {}, &Samples::nameless);
  if (most == by_binary.end() || most->nameless <= most->named || most->nameless < all / 10)
    return {};
  return BinaryId(static_cast<size_t>(most - by_binary.begin()));
}

}  // namespace

std::string_view file_name_of(const Trace& trace, BinaryId binary) {
  const std::string_view path = trace.strings[binary ? trace.binaries[binary].path : StringId()];
  return path.starts_with('[') ? path : path.substr(path.rfind('/') + 1);
}

bool is_in_kernel(const Trace& trace, CallsiteId id) {
  const BinaryId binary = id ? trace.callsites[id].binary_id : BinaryId();
  return binary && trace.binaries[binary].is_kernel;
}

std::string label_of(const Trace& trace, const Callsite& callsite) {
  if (const std::string_view function = trace.strings[callsite.function]; !function.empty())
    return std::string(function);
  const std::string_view binary = file_name_of(trace, callsite.binary_id);
  if (binary.starts_with('[')) return std::string(binary);
  return fmt::format("[{}]", binary.empty() ? "unknown" : binary);
}

std::vector<CallsiteId> stack_of(const Trace& trace, CallsiteId innermost) {
  std::vector<CallsiteId> stack;
  for (CallsiteId id = innermost; id; id = trace.callsites[id].parent_id) stack.push_back(id);
  return stack;
}

std::string format_stack(const Trace& trace, CallsiteId innermost, uint64_t count) {
  std::string text;
  for (CallsiteId id = innermost; id && count != 0; id = trace.callsites[id].parent_id, --count) {
    if (id != innermost) text += " ← ";
    text += label_of(trace, trace.callsites[id]);
  }
  return text;
}

std::string advise_on_names(const Trace& trace) {
  // Then --symbols has told the user what to do.
  const StringId mismatched = trace.strings.find("symbols_mismatched");
  if (mismatched && std::ranges::count(trace.stats.column<&Stat::name>(), mismatched) != 0)
    return "";
  const BinaryId binary = find_stripped_binary(trace);
  if (!binary) return "";
  return fmt::format("{} is stripped, so its functions have no names; {}",
                     file_name_of(trace, binary),
                     trace.binaries[binary].build_id
                         ? "add --symbols DIR, a folder with its unstripped copy or debug file"
                         : "it has no build id either, so record an unstripped build");
}

}  // namespace weft
