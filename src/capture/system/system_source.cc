#include "capture/system/system_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "capture/probes/probe_source.h"
#include "capture/stacks/stack_source.h"
#include "capture/system/ftrace_source.h"
#include "capture/system/kernel_access.h"
#include "capture/system/perf_source.h"
#include "capture/system/polled_source.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

using Sources = std::vector<std::unique_ptr<SystemSource>>;

void check_tracepoint(const std::string& name) {
  if (name.empty() || name.starts_with('/') || name.ends_with('/') ||
      std::ranges::count(name, '/') > 1 || name.find("..") != std::string::npos) {
    throw UsageError(
        fmt::format("\"{}\" is no tracepoint; use GROUP/EVENT, such as block/block_rq_*", name));
  }
}

/// Takes the most that is permitted, and says in one line what is not. Returns whether it has said
/// that perf is refused.
bool start_kernel_sources(const SystemContext& context, Sources& sources) {
  const SystemSources& wanted = context.wanted;
  const bool wants_threads = wanted.sched || wanted.lifetimes;
  const bool wants_more = wanted.irq || wanted.power || !wanted.tracepoints.empty();
  if (!wants_threads && !wants_more) return false;

  KernelAccess access = KernelAccess::in_pid_namespace();
  std::string_view missing = "wake-ups or other programs' threads";
  try {
    if (wants_more || in_first_pid_namespace()) sources.push_back(start_ftrace(context));
    if (!wants_threads || in_first_pid_namespace()) return false;
  } catch (const Error& error) {
    access = KernelAccess::without_ftrace(error.what());
    missing = wants_threads ? "wake-ups, interrupts, tracepoints or other programs' threads"
                            : "kernel events";
  }
  try {
    if (wants_threads) sources.push_back(start_perf(context));
  } catch (const Error& error) {
    access = access.without_perf(error.what());
    missing = sources.empty() ? "kernel events" : "scheduler events";
  }
  context.tell(
      fmt::format("recording no {} ({}); to get them, {}", missing, access.reason, access.fix));
  return access.level == KernelAccess::Level::kNone;
}

}  // namespace

Sources start_system_sources(const SystemContext& context) {
  std::ranges::for_each(context.wanted.tracepoints, check_tracepoint);
  Sources sources;
  auto probes = ProbeSource::prepare(context);
  if (auto polled = start_polling(context)) sources.push_back(std::move(polled));
  const bool is_perf_refused = start_kernel_sources(context, sources);
  if (auto stacks = start_stacks(context, !is_perf_refused)) sources.push_back(std::move(stacks));
  for (auto& source : probes) {
    source->start();
    sources.push_back(std::move(source));
  }
  return sources;
}

bool rescue_kernel_events(const SystemContext& context) {
  std::optional<FtraceInstance> instance = FtraceInstance::adopt(context.instance);
  if (!instance) return false;
  drain_ftrace(std::move(*instance), context);
  return true;
}

}  // namespace weft
