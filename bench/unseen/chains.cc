// Pipelines in which each frame passes through a line of threads.
#include "actors.h"
#include "hog.h"
#include "links.h"
#include "pipelines.h"
#include "stages.h"

namespace unseen {
namespace {

void run_camera(Run& run) {
  constexpr size_t kBuffers = 2;
  const Hog hog("audio-mixer", Hog::kRealTime);
  run.use(hog);
  Queue<Item> captured, detected;

  const auto capture = [&] {
    for (int number = 0; number < run.frames(); ++number) {
      const Item item = run.begin_when_due(number, Run::kStamped);
      if (captured.size() < kBuffers) {
        captured.push(item);
      } else {
        weft_frame_drop(item.frame);
      }
    }
    captured.finish();
  };
  const auto detect = [&](const Item& item) {
    WEFT_SCOPE("camera", "detect", WEFT_INT("number", item.number));
    run.step("debayer", ms(1.2), item);
    run.step("network", ms(2.6), item);
  };
  const auto publish = [&](const Item& item) {
    run.step("overlay", ms(1.5), item);
    run.step("save", ms(0.6), item);
  };
  const std::jthread threads[] = {
      spawn("capture", capture, Place::away_from_hog()),
      spawn(
          "detector", [&] { stage(captured, detect, detected); }, Place::beside(hog)),
      spawn("publisher", [&] { stage(detected, publish, Sink{run}); }, Place::away_from_hog())};
}

void run_transcoder(Run& run) {
  Queue<Item> decoded(1), scaled(1), encoded(1);

  const auto decode = [&] {
    for (int number = 0; number < run.frames(); ++number) {
      const Item item = run.begin_now(number);
      WEFT_FRAME_SCOPE(item.frame);
      run.step("decode", ms(0.25), item);
      decoded.push(item);
    }
    decoded.finish();
  };
  const auto encode = [&](const Item& item) {
    run.step("motion_search", ms(1.8), item);
    run.step("entropy_code", ms(1), item);
  };
  const std::jthread threads[] = {
      spawn("decoder", decode),
      spawn("scaler", [&] { stage(decoded, one_step(run, "scale", ms(0.2)), scaled); }),
      spawn("encoder", [&] { stage(scaled, encode, encoded); }),
      spawn("muxer", [&] { stage(encoded, one_step(run, "mux", ms(0.15)), Sink{run}); })};
}

void run_jobs(Run& run) {
  Queue<Item> accepted, parsed, enriched;

  const auto accept = [&] {
    for (int number = 0; number < run.frames(); ++number) {
      Item item = run.begin_when_due(number, Run::kUnstamped);
      WEFT_FRAME_SCOPE(item.frame);
      WEFT_SCOPE("jobs", "post");
      run.step("accept", ms(0.4), item);
      item.flow = weft_flow_begin();
      accepted.push(item);
    }
    accepted.finish();
  };
  const auto execute = [&](Queue<Item>& in, auto pass_flow, const char* step, Ns usual,
                           auto&& out) {
    while (const auto item = in.pop()) {
      WEFT_SCOPE("jobs", "run_job");
      pass_flow(item->flow);
      run.step(step, usual, *item);
      out.push(item);
    }
    out.finish();
  };
  const std::jthread threads[] = {
      spawn("acceptor", accept),
      spawn("parser", [&] { execute(accepted, weft_flow_step, "parse", ms(1.6), parsed); }),
      spawn("enricher", [&] { execute(parsed, weft_flow_step, "enrich", ms(2.4), enriched); }),
      spawn("storer", [&] { execute(enriched, weft_flow_end, "store", ms(0.9), Sink{run}); })};
}

}  // namespace

/// Paced by a sensor that drops frames when its buffers are full. The threads are pinned.
Pipeline camera() {
  return {.name = "camera",
          .run = run_camera,
          .period = ms(9),
          .latency = ms(6.1),
          .causes = {{"compute", "network"},
                     {"preempted", "audio-mixer", "debayer"},
                     {"io", "save"},
                     {"sleep", "debayer"},
                     {"compute", "overlay"}}};
}

/// Runs freely. The queues up to the encoder are always full, and hold back the stages before it.
Pipeline transcoder() {
  return {.name = "transcoder",
          .run = run_transcoder,
          .period = ms(2.9),
          .latency = ms(14.4),
          .causes = {{"compute", "motion_search"},
                     {"io", "mux"},
                     {"sleep", "entropy_code"},
                     {"compute", "mux"},
                     {"sleep", "scale"}}};
}

/// Executors that know nothing of frames: only a flow ties their jobs to one.
Pipeline jobs() {
  return {
      .name = "jobs",
      .run = run_jobs,
      .period = ms(8),
      .latency = ms(5.5),
      .causes = {{"compute", "enrich"}, {"sleep", "parse"}, {"io", "store"}, {"compute", "parse"}}};
}

}  // namespace unseen
