// The rows of the tables that hold call stacks.
#pragma once

#include "trace/rows.h"

namespace weft {

using BinaryId = Id<struct Binary>;
using CallsiteId = Id<struct Callsite>;
using SampleId = Id<struct StackSample>;

enum class SampleKind : uint8_t { kCpu, kBlocked };

std::string_view name_of(SampleKind kind);

/// A program, a library or the kernel.
struct Binary {
  StringId path;
  StringId build_id;  // in hexadecimal; none if it has none
  bool is_kernel = false;

  static constexpr auto fields() {
    return std::tuple{Field{"path", &Binary::path}, Field{"build_id", &Binary::build_id},
                      Field{"is_kernel", &Binary::is_kernel}};
  }
};

/// A place in a function, as reached through its callers. A caller comes before what it calls.
struct Callsite {
  CallsiteId parent_id;  // the caller
  BinaryId binary_id;    // none for code that is in no file
  /// In the binary's own terms, as addr2line takes it. A caller's lies within its call. Unknown in
  /// the kernel, whose addresses are a secret.
  MaybeInt address;
  StringId function;  // without parameters: "nav::Planner::plan". None if it is not known
  StringId file;
  MaybeInt line;
  bool inlined = false;  // into its parent, which has the same address

  static constexpr auto fields() {
    return std::tuple{
        Field{"parent_id", &Callsite::parent_id}, Field{"binary_id", &Callsite::binary_id},
        Field{"address", &Callsite::address},     Field{"function", &Callsite::function},
        Field{"file", &Callsite::file},           Field{"line", &Callsite::line},
        Field{"inlined", &Callsite::inlined}};
  }
};

/// Where a thread was: at one moment on a CPU, or while it was blocked from `ts` for `dur`.
struct StackSample {
  Timestamp ts;
  Duration dur = 0;
  ThreadId utid;
  SampleKind kind{};
  CallsiteId callsite_id;  // the innermost
  CpuId cpu;
  MaybeInt period_ns;       // on a CPU: how much running time one sample stands for
  bool incomplete = false;  // its outermost callers are missing

  static constexpr auto fields() {
    return std::tuple{Field{"ts", &StackSample::ts, kBeginColumn},
                      Field{"dur", &StackSample::dur, kLengthColumn},
                      Field{"utid", &StackSample::utid},
                      Field{"kind", &StackSample::kind},
                      Field{"callsite_id", &StackSample::callsite_id},
                      Field{"cpu", &StackSample::cpu, kCpuColumn},
                      Field{"period_ns", &StackSample::period_ns, kDurationColumn},
                      Field{"incomplete", &StackSample::incomplete}};
  }
};

}  // namespace weft
