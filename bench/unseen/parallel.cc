// Pipelines whose work parts and meets again.
#include <array>

#include "actors.h"
#include "links.h"
#include "pipelines.h"
#include "stages.h"

namespace unseen {
namespace {

void run_pool(Run& run) {
  Queue<Item> requests;
  std::vector<Queue<Item>> results(run.frames());

  const auto work = [&] {
    while (const auto item = requests.pop()) {
      WEFT_FRAME_SCOPE(item->frame);
      run.step("look_up", ms(0.7), *item);
      rest(run.varied(ms(1.5), *item));  // The store answers.
      run.step("rank", ms(2.1), *item);
      results[item->number].push(item);
    }
    requests.finish();  // for the next worker
  };
  const auto reply_in_order = [&] {
    for (Queue<Item>& result : results) {
      const Item item = *result.pop();
      WEFT_FRAME_SCOPE(item.frame);
      run.step("reply", ms(0.4), item);
      run.end(item);
    }
  };
  const std::jthread threads[] = {
      spawn("listener", [&] { paced_source(run, Run::kUnstamped, "parse", ms(0.3), requests); }),
      spawn("worker-0", work), spawn("worker-1", work), spawn("worker-2", work),
      spawn("replier", reply_in_order)};
}

void run_stereo(Run& run) {
  Queue<Item> to_left, to_right, from_left, from_right;

  const auto fork_and_join = [&] {
    for (int number = 0; number < run.frames(); ++number) {
      const Item item = run.begin_now(number);
      WEFT_FRAME_SCOPE(item.frame);
      run.step("load", ms(1), item);
      {
        WEFT_SCOPE("stereo", "both_eyes");
        to_left.push(item);
        to_right.push(item);
        from_left.pop();
        from_right.pop();
      }
      run.step("match", ms(1.4), item);
      {
        WEFT_SCOPE("stereo", "present");
        rest(ms(1));
      }
      run.end(item);
    }
    to_left.finish();
    to_right.finish();
  };
  const std::jthread threads[] = {
      spawn("depth", fork_and_join),
      spawn("left", [&] { stage(to_left, one_step(run, "rectify_left", ms(2.4)), from_left); }),
      spawn("right",
            [&] { stage(to_right, one_step(run, "rectify_right", ms(1.5)), from_right); })};
}

void run_two_streams(Run& run) {
  Queue<Item> shared;
  std::array<Queue<Item>, 2> classified;

  const auto classify = [&] {
    for (int sources = 2; sources > 0;) {
      const auto item = shared.pop();
      if (!item) {
        --sources;
        continue;
      }
      WEFT_FRAME_SCOPE(item->frame);
      run.step("normalise", ms(0.6), *item);
      run.step("classify", item->stream == 0 ? ms(2.6) : ms(1.6), *item);
      classified[item->stream].push(item);
    }
    for (Queue<Item>& queue : classified) queue.finish();
  };
  const std::jthread threads[] = {
      spawn("front-in", [&] { paced_source(run, Run::kStamped, "crop", ms(0.8), shared, 0); }),
      spawn("rear-in", [&] { paced_source(run, Run::kStamped, "flip", ms(0.5), shared, 1); }),
      spawn("model", classify),
      spawn("front-out", [&] { stage(classified[0], one_step(run, "track", ms(1.2)), Sink{run}); }),
      spawn("rear-out", [&] { stage(classified[1], one_step(run, "warn", ms(0.7)), Sink{run}); })};
}

}  // namespace

/// Three workers take requests from one queue, and the replies go out in order.
Pipeline pool() {
  return {
      .name = "pool",
      .run = run_pool,
      .period = ms(5),
      .latency = ms(5.3),
      .causes = {{"compute", "rank"}, {"io", "look_up"}, {"sleep", "rank"}, {"sleep", "reply"}}};
}

/// One frame at a time, without a pause. It forks into two branches, one of which has slack.
Pipeline stereo() {
  return {.name = "stereo",
          .run = run_stereo,
          .period = ms(6),
          .latency = ms(6),
          .causes = {{"compute", "rectify_left"},
                     {"sleep", "rectify_right"},
                     {"io", "load"},
                     {"compute", "rectify_right"},
                     {"compute", "match"}}};
}

/// Two cameras, half a period apart, share the thread of one model.
Pipeline two_streams() {
  return {.name = "two_streams",
          .run = run_two_streams,
          .period = ms(12),
          .latency = ms(5.4),
          .causes = {{"compute", "classify"},
                     {"sleep", "normalise"},
                     {"compute", "track"},
                     {"io", "classify"}},
          .second_stream = "rear"};
}

}  // namespace unseen
