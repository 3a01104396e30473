#include "adapters/onnx/plan.h"

#include <unistd.h>

#include <cstdlib>

#include "adapters/onnx/budget.h"
#include "adapters/onnx/run_limit.h"
#include "adapters/onnx/sandbox.h"

namespace weft::onnx {
namespace {

/// The profiler cannot start later, so a capture that waits for its cue counts too.
bool is_in_a_capture() {
  const char* folder = std::getenv("WEFT_CAPTURE");
  return weft_recording() || (folder != nullptr && access(folder, F_OK) == 0);
}

bool create_profiled(const CreateSession& create, Plan& plan) {
  if (has_entered_sandbox()) return false;
  const ProfileFolder folder;
  if (!folder || !create(folder.prefix().c_str())) return false;
  plan.hidden = HiddenProfile::find_in(folder);
  return true;
}

}  // namespace

std::optional<Plan> plan_and_create(const ModelSource& source, const Settings& settings,
                                    const CreateSession& create) {
  const bool expects_profiles = run_limit() != 0 && is_in_a_capture();
  auto operators = source.operators();
  if (operators && !has_entered_sandbox()) operators = weigh(*operators, settings);
  const auto pool = ThreadPool::of(settings, expects_profiles);
  Plan plan{settings, operators, pool, obstacle_to_profiles(operators, settings, pool.get())};
  const bool by_us =
      expects_profiles && !profiles_single_runs && !settings.profiles && !plan.obstacle;
  // The program must get no error that is ours, so it has the last try with its own options.
  if ((by_us && create_profiled(create, plan)) || create(nullptr)) return plan;
  return std::nullopt;
}

}  // namespace weft::onnx
