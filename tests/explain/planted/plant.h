#pragma once

#include <array>
#include <string_view>

#include "basics.h"

namespace planted {

enum class Cause {
  kNone,
  kRealTimeHog,
  kOrdinaryHog,
  kLockCompute,
  kLockSleep,
  kCompute,
  kSleep,
  kIo,
  kForeignTask,
  kOperator,
  kTransfer,
  kDispatch,
  kCompletion,
  kOverload,
  kSlowSpell
};

/// A cause, and the right answer. No culprit means the shape's bottleneck.
struct Answer {
  Cause cause;
  std::string_view name;
  std::string_view kind;
  std::string_view culprit;
};

constexpr std::array<Answer, 14> kAnswers = {{
    {Cause::kRealTimeHog, "realtime-hog", "preempted", "audio"},
    {Cause::kOrdinaryHog, "ordinary-hog", "preempted", "neighbour"},
    {Cause::kLockCompute, "lock-compute", "compute", "compact"},
    {Cause::kLockSleep, "lock-sleep", "sleep", "flush"},
    {Cause::kCompute, "compute", "compute", "resize"},
    {Cause::kSleep, "sleep", "sleep", "normalise"},
    {Cause::kIo, "io", "io", "normalise"},
    {Cause::kForeignTask, "foreign-task", "queue", "bulk (planted)"},
    {Cause::kOperator, "operator", "device", "conv2"},
    {Cause::kTransfer, "transfer", "transfer", "upload"},
    {Cause::kDispatch, "dispatch", "dispatch", "network"},
    {Cause::kCompletion, "completion", "completion", "network"},
    {Cause::kOverload, "overload", "queue", ""},
    {Cause::kSlowSpell, "slow-spell", "compute", "resize"},
}};

struct Plant {
  Cause cause = Cause::kNone;
  int64_t ns = 0;

  /// What it adds where `here` would happen.
  int64_t at(Cause here) const { return cause == here ? ns : 0; }
};

struct Frame {
  int64_t number = 0;
  weft_frame handle{};
  Plant plant;
  weft_flow flow{};
};

}  // namespace planted
