#pragma once

#include <unistd.h>

#include <set>
#include <string>

#include "import/load.h"
#include "system/system_test.h"
#include "trace/query/subjects.h"

#define WEFT_REQUIRE_KERNEL() \
  WEFT_REQUIRE(has_ftrace() && has_perf(), "it needs root, ftrace and perf")

namespace weft::test {

/// What WEFT_OPTIONS must hold for the scheduler's events, without call stacks.
constexpr const char* kWithScheduler =
    "export WEFT_OPTIONS='--sources sched,lifetimes,process-memory --stacks off'\n";

class AttachTest : public SystemTest {
 protected:
  /// Runs `script` with the scheduler's events, as root or as a user who has our programs.
  std::string record_as(bool is_root, const std::string& script) const {
    if (is_root) return output_of(kWithScheduler + script);
    return output_of("mkdir -p bin; cp $(which brood steps weft-agent) bin; " +
                     as_user(std::string("set -e; ") + kWithScheduler + script));
  }

  /// Their names, in order of the alphabet, and each once.
  std::string subjects_of(const std::string& file, const Window& window = {}) const {
    const Trace trace = load_trace({{path(file)}}, window);
    const std::vector<bool> subjects = find_subjects(trace);
    std::set<std::string_view> names;
    for (const ProcessId id : trace.processes.ids()) {
      if (subjects[id.index()]) names.insert(trace.strings[trace.processes[id].name]);
    }
    std::string text;
    for (const std::string_view name : names) text.append(text.empty() ? "" : " ").append(name);
    return text;
  }
};

/// Its parameter says whether it records as root.
class AsRootAndUser : public AttachTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override { WEFT_REQUIRE_KERNEL(); }
  std::string record(const std::string& script) const { return record_as(GetParam(), script); }
};

}  // namespace weft::test
