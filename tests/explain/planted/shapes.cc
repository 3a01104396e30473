#include "shapes.h"

#include <sys/socket.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

#include "server.h"

namespace planted {
namespace {

using Frames = std::shared_ptr<Queue<Frame>>;

/// How frames come to a stage, and leave it.
struct Link {
  Wait wait = Wait::kCondition;
  size_t depth = SIZE_MAX;
  bool passes_on_in_scope = false;
  /// In place of a frame scope.
  bool marks_flow = false;
};

/// Starts `threads` that take frames from a new queue, work for each, and pass it on.
Finish stage(const std::string& name, int threads, Link link, const auto& work,
             const Finish& next) {
  const Frames queue = std::make_shared<Queue<Frame>>(link.wait, link.depth);
  for (int i = 0; i < threads; ++i) {
    start_thread(threads == 1 ? name : name + std::to_string(i), [=] {
      const Frame frame = queue->pop();
      if (link.marks_flow) {
        WEFT_SCOPE_DYNAMIC("app", ("on_" + name).c_str());
        weft_flow_step(frame.flow);
        work(frame);
      } else {
        WEFT_FRAME_SCOPE(frame.handle);
        work(frame);
        if (link.passes_on_in_scope) return next(frame);
      }
      next(frame);
    });
  }
  return [queue](const Frame& frame) { queue->push(frame); };
}

void infer(Accelerator& accelerator, std::span<const Frame> frames) {
  WEFT_SCOPE("app", "infer");
  accelerator.infer(frames);
}

/// Three stages in a row, with several frames in flight.
Pipeline chain(Host& host, Accelerator& accelerator, const Finish& finish) {
  accelerator.start(1, Accelerator::Reporting::kThreads, 600 * kUs);
  const Finish post = stage(
      "post", 1, {Wait::kPipe}, [&](const Frame&) { host.work("decode", 400 * kUs); }, finish);
  const Finish middle = stage(
      "infer", 1, {Wait::kSemaphore}, [&](const Frame& frame) { infer(accelerator, {&frame, 1}); },
      post);
  return {.period_ns = 3200 * kUs,
          .bottleneck = "infer",
          .capacity = 2,
          .submit = stage(
              "pre", 1, {Wait::kCondition}, [&](const Frame& frame) { host.preprocess(frame); },
              middle)};
}

/// Workers that each take a frame all the way, on an engine each.
Pipeline workers(Host& host, Accelerator& accelerator, int count, const Finish& next) {
  accelerator.start(count, Accelerator::Reporting::kTimes, 900 * kUs);
  const auto work = [&](const Frame& frame) {
    WEFT_SCOPE("app", "request");
    host.preprocess(frame);
    infer(accelerator, {&frame, 1});
  };
  return {.period_ns = 4800 * kUs / count,
          .bottleneck = "request",
          .capacity = count + 1,
          .preprocessors = count,
          .submit = stage("worker", count, {Wait::kSemaphore}, work, next)};
}

/// Two of them, and a sink that polls.
Pipeline pool(Host& host, Accelerator& accelerator, const Finish& finish) {
  const Finish sink = stage(
      "sink", 1, {Wait::kPolling}, [&](const Frame&) { host.work("decode", 200 * kUs); }, finish);
  return workers(host, accelerator, 2, sink);
}

/// A thread hands each frame to three branches, and polls until all are done. It passes the frame
/// on from within its scope, and so do they.
Pipeline fork_join(Host& host, Accelerator& accelerator, const Finish& finish) {
  accelerator.start(1, Accelerator::Reporting::kTimes, 500 * kUs);
  const auto joined = std::make_shared<Queue<Frame>>(Wait::kPolling);
  const auto branch = [&](const char* name, Wait wait, auto work) {
    const auto work_and_report = [=](const Frame& frame) {
      work(frame);
      joined->push(frame);
    };
    return stage(name, 1, {wait}, work_and_report, [](const Frame&) {});
  };
  const std::array branches = {
      branch("left", Wait::kCondition, [&](const Frame& frame) { host.preprocess(frame); }),
      branch("right", Wait::kPipe, [&](const Frame&) { host.work("track", 700 * kUs); }),
      branch("stats", Wait::kSemaphore, [&](const Frame&) { host.work("histogram", 100 * kUs); })};
  const auto work = [=, &accelerator, &host](const Frame& frame) {
    WEFT_SCOPE("app", "step");
    for (const Finish& start : branches) start(frame);
    {
      WEFT_SCOPE("app", "join");
      for (size_t i = 0; i < branches.size(); ++i) joined->pop();
    }
    infer(accelerator, {&frame, 1});
    host.work("fuse", 200 * kUs);
    finish(frame);
  };
  return {.period_ns = 4400 * kUs,
          .bottleneck = "step",
          .submit = stage("main", 1, {Wait::kCondition}, work, [](const Frame&) {})};
}

/// Three frames make one task.
Pipeline batch(Host& host, Accelerator& accelerator, const Finish& finish) {
  accelerator.start(1, Accelerator::Reporting::kThreads, 1000 * kUs);
  const Finish post = stage(
      "post", 1, {Wait::kCondition}, [&](const Frame&) { host.work("decode", 150 * kUs); }, finish);
  const Frames ready = std::make_shared<Queue<Frame>>(Wait::kPipe);
  start_thread("batcher", [=, &accelerator] {
    const std::array frames = {ready->pop(), ready->pop(), ready->pop()};
    infer(accelerator, frames);
    for (const Frame& frame : frames) post(frame);
  });
  const auto gather = [ready](const Frame& frame) { ready->push(frame); };
  return {.period_ns = 1600 * kUs,
          .bottleneck = "network (planted)",
          .capacity = 6,
          .batch = 3,
          .submit = stage(
              "pre", 1, {Wait::kSemaphore}, [&](const Frame& frame) { host.preprocess(frame); },
              gather)};
}

/// The three stages of `chain`, all linked alike. `prepare` is the first one's work, and each has
/// that much `extra`.
Pipeline row(Host& host, Accelerator& accelerator, const Finish& finish, Link link,
             const Finish& prepare, std::array<int64_t, 3> extra = {}) {
  accelerator.start(1, Accelerator::Reporting::kTimes, 500 * kUs);
  const auto add = [&](const char* name, int64_t ns, const Finish& work, const Finish& next) {
    const auto all_work = [=, &host](const Frame& frame) {
      work(frame);
      if (ns != 0) host.work("convert", ns);
    };
    return stage(name, 1, link, all_work, next);
  };
  const Finish post =
      add("post", extra[2], [&](const Frame&) { host.work("decode", 400 * kUs); }, finish);
  const Finish middle =
      add("infer", extra[1], [&](const Frame& frame) { infer(accelerator, {&frame, 1}); }, post);
  return {.period_ns = 3200 * kUs,
          .bottleneck = "infer",
          .capacity = 2,
          .submit = add("pre", extra[0], prepare, middle)};
}

Finish preprocessing(Host& host) {
  return [&](const Frame& frame) { host.preprocess(frame); };
}

/// Always full: the camera runs free, and bounded queues hold it back.
template <size_t kDepth, bool kInScope, int64_t... kExtraUs>
Pipeline full(Host& host, Accelerator& accelerator, const Finish& finish) {
  Pipeline pipeline =
      row(host, accelerator, finish, {.depth = kDepth, .passes_on_in_scope = kInScope},
          preprocessing(host), {kExtraUs * kUs...});
  pipeline.source = Source::kRunsFree;
  pipeline.capacity = 3 * (kDepth + 1);
  return pipeline;
}

/// The camera drops a frame if four are on their way.
Pipeline dropping(Host& host, Accelerator& accelerator, const Finish& finish) {
  Pipeline pipeline = row(host, accelerator, finish, {}, preprocessing(host));
  pipeline.source = Source::kDrops;
  pipeline.capacity = 4;
  return pipeline;
}

/// No frame scopes: only a flow says where a frame goes.
Pipeline flows(Host& host, Accelerator& accelerator, const Finish& finish) {
  Pipeline pipeline = row(host, accelerator, finish, {.marks_flow = true}, preprocessing(host));
  pipeline.bottleneck = "on_infer";
  pipeline.submit = [submit = pipeline.submit](Frame frame) {
    WEFT_SCOPE("app", "capture");
    frame.flow = weft_flow_begin();
    submit(frame);
  };
  return pipeline;
}

/// The first stage asks another process, and a planted compute or sleep is there.
template <int kSocketType>
Pipeline client(Host& host, Accelerator& accelerator, const Finish& finish) {
  const auto prepare = [&host, server = Server(kSocketType)](Frame frame) {
    const Cause cause = frame.plant.cause;
    const bool is_remote =
        cause == Cause::kCompute || cause == Cause::kSlowSpell || cause == Cause::kSleep;
    server.ask(is_remote ? std::exchange(frame.plant, {}) : Plant());
    host.preprocess(frame);
  };
  return row(host, accelerator, finish, {}, prepare);
}

/// A frame of another stream goes through the same threads just before each, and takes its plant.
Pipeline shared(Host& host, Accelerator& accelerator, const Finish& finish) {
  const auto finish_either = [finish](const Frame& frame) {
    frame.number < 0 ? weft_frame_end(frame.handle) : finish(frame);
  };
  Pipeline pipeline = row(host, accelerator, finish_either, {}, preprocessing(host));
  pipeline.period_ns *= 2;
  pipeline.submit = [submit = pipeline.submit, radar = weft_stream_open("radar", 0)](Frame frame) {
    submit({-1, weft_frame_begin(radar, frame.number), std::exchange(frame.plant, {})});
    submit(frame);
  };
  return pipeline;
}

/// The workers of `pool`, and a sink that puts their frames back in order.
Pipeline ordered(Host& host, Accelerator& accelerator, const Finish& finish) {
  const Frames replies = std::make_shared<Queue<Frame>>(Wait::kCondition);
  start_thread("sink", [=, &host] {
    std::map<int64_t, Frame> early;
    for (int64_t number = 0; true; early.erase(number++)) {
      while (!early.contains(number)) {
        const Frame frame = replies->pop();
        early[frame.number] = frame;
      }
      WEFT_FRAME_SCOPE(early[number].handle);
      host.work("decode", 200 * kUs);
      finish(early[number]);
    }
  });
  return workers(host, accelerator, 2, [=](const Frame& frame) { replies->push(frame); });
}

/// So many workers contend for a lock that is taken by timed waits.
template <int kWorkers>
Pipeline gil(Host& host, Accelerator& accelerator, const Finish& finish) {
  host.use_interpreter();
  return workers(host, accelerator, kWorkers, finish);
}

using Start = Pipeline (*)(Host&, Accelerator&, const Finish&);

constexpr std::pair<std::string_view, Start> kShapes[] = {
    {"chain", chain},
    {"pool", pool},
    {"fork", fork_join},
    {"batch", batch},
    {"full-first", full<2, false, 2000, 0, 0>},
    {"full-middle", full<1, true, 0, 800, 0>},
    {"full-last", full<2, true, 0, 0, 2200>},
    {"full-deep", full<4, false, 0, 0, 2200>},
    {"full-even", full<2, false, 1000, 0, 1200>},
    {"dropping", dropping},
    {"flows", flows},
    {"gil", gil<1>},
    {"gil-crowd", gil<3>},
    {"tcp", client<SOCK_STREAM>},
    {"udp", client<SOCK_DGRAM>},
    {"ordered", ordered},
    {"shared", shared}};

}  // namespace

Pipeline start_pipeline(std::string_view shape, Host& host, Accelerator& accelerator,
                        const Finish& finish) {
  std::string names;
  for (const auto& [name, start] : kShapes) {
    if (name == shape) return start(host, accelerator, finish);
    names.append(" ").append(name);
  }
  throw std::invalid_argument("the shapes are" + names);
}

}  // namespace planted
