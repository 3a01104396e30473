#include "analysis/explain/graph/edge.h"

#include <array>

namespace weft::explain {
namespace {

struct RuleFacts {
  std::string_view name;
  EdgeKind kind;
  Evidence evidence;
};

/// In the order of Rule.
constexpr std::array<RuleFacts, 19> kRules = {{
    {"wake_up", EdgeKind::kWakeUp, Evidence::kKernel},
    {"socket", EdgeKind::kWakeUp, Evidence::kInferred},
    {"thread_start", EdgeKind::kWakeUp, Evidence::kKernel},
    {"timed_waits", EdgeKind::kWakeUp, Evidence::kInferred},
    {"lock", EdgeKind::kWakeUp, Evidence::kRecorded},
    {"task_wait", EdgeKind::kDependency, Evidence::kRecorded},
    {"polling", EdgeKind::kDependency, Evidence::kInferred},
    {"flow", EdgeKind::kFlow, Evidence::kRecorded},
    {"due", EdgeKind::kHandOver, Evidence::kInferred},
    {"hand_over", EdgeKind::kHandOver, Evidence::kRecorded},
    {"fork", EdgeKind::kHandOver, Evidence::kInferred},
    {"batch", EdgeKind::kHandOver, Evidence::kRecorded},
    {"submit", EdgeKind::kHandOver, Evidence::kRecorded},
    {"dependency", EdgeKind::kDependency, Evidence::kRecorded},
    {"prompt_start", EdgeKind::kDependency, Evidence::kInferred},
    {"buffer", EdgeKind::kResource, Evidence::kInferred},
    {"engine", EdgeKind::kResource, Evidence::kRecorded},
    {"serial_engines", EdgeKind::kResource, Evidence::kInferred},
    {"collective", EdgeKind::kDependency, Evidence::kInferred},
}};

const RuleFacts& facts_of(Rule rule) { return kRules.at(static_cast<size_t>(rule)); }

}  // namespace

std::string_view name_of(EdgeKind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"wake_up", "flow", "hand_over", "dependency",
                                                      "resource"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view name_of(Rule rule) { return facts_of(rule).name; }
EdgeKind kind_of(Rule rule) { return facts_of(rule).kind; }
Evidence evidence_of(Rule rule) { return facts_of(rule).evidence; }

}  // namespace weft::explain
