// Pipelines that share a lock with a thread that works for no frame.
#include "actors.h"
#include "hog.h"
#include "links.h"
#include "locks.h"
#include "pipelines.h"
#include "stages.h"
#include "system.h"

namespace unseen {
namespace {

/// Does two short steps under the lock, shortly before each frame. It skips missed turns.
void keep_house(Run& run, auto& lock, const char* first_step, const char* second_step) {
  for (int number = 0; number < run.frames(); ++number) {
    if (real_time() > run.tick(number)) continue;
    rest_until(Moment::at(run.tick(number) - ms(0.6)));
    const std::lock_guard held(lock);
    run.step(first_step, ms(0.1), {.number = number});
    run.step(second_step, ms(0.1), {.number = number});
  }
}

void run_control(Run& run) {
  const Hog hog("fieldbus", Hog::kRealTime);
  run.use(hog);
  Queue<Item> sensed;
  Lock<std::mutex> map;

  const auto act = [&](const Item& item) {
    {
      WEFT_SCOPE("control", "localise");
      const std::lock_guard held(map);
      run.step("read_map", ms(0.6), item);
    }
    run.step("plan", ms(2.4), item);
  };
  const std::jthread threads[] = {
      spawn(
          "sensors", [&] { paced_source(run, Run::kUnstamped, "sense", ms(0.8), sensed); },
          Place::beside(hog)),
      spawn(
          "planner", [&] { stage(sensed, act, Sink{run}); }, Place::away_from_hog()),
      spawn(
          "mapper", [&] { keep_house(run, map, "update_map", "sync_map"); },
          Place::away_from_hog())};
}

void run_interpreter(Run& run) {
  Lock<TimedWaitMutex> interpreter_lock;

  const auto serve = [&] {
    for (int number = 0; number < run.frames(); ++number) {
      const Item item = run.begin_when_due(number, Run::kStamped);
      WEFT_FRAME_SCOPE(item.frame);
      std::unique_lock held(interpreter_lock);
      run.step("tokenise", ms(1.2), item);
      held.unlock();
      run.step("native_forward", ms(2.5), item);
      held.lock();
      run.step("to_json", ms(0.9), item);
      run.end(item);
    }
  };
  const std::jthread threads[] = {spawn("handler", serve), spawn("metrics", [&] {
                                    keep_house(run, interpreter_lock, "pickle", "push_metrics");
                                  })};
}

}  // namespace

/// A periodic loop that does not say when its frames were due, and reads a map under a mutex.
Pipeline control() {
  return {.name = "control",
          .run = run_control,
          .period = ms(10),
          .latency = ms(4),
          .causes = {{"preempted", "fieldbus", kAtTick},
                     {"compute", "update_map"},
                     {"compute", "plan"},
                     {"preempted", "fieldbus", kAtTick},
                     {"sleep", "sync_map"}}};
}

/// Two threads under one interpreter lock, which native code gives up.
Pipeline interpreter() {
  return {.name = "interpreter",
          .run = run_interpreter,
          .period = ms(10),
          .latency = ms(4.7),
          .causes = {{"compute", "pickle"},
                     {"sleep", "push_metrics"},
                     {"compute", "native_forward"},
                     {"io", "push_metrics"}}};
}

}  // namespace unseen
