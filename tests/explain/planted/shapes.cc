#include "shapes.h"

#include <memory>
#include <stdexcept>

namespace planted {
namespace {

using Frames = std::shared_ptr<Queue<Frame>>;

/// Starts `threads` that take frames from a new queue, work for each, and pass it on.
Finish stage(const std::string& name, int threads, Wait wait, const auto& work,
             const Finish& next) {
  const Frames queue = std::make_shared<Queue<Frame>>(wait);
  for (int i = 0; i < threads; ++i) {
    start_thread(threads == 1 ? name : name + std::to_string(i), [=] {
      const Frame frame = queue->pop();
      {
        WEFT_FRAME_SCOPE(frame.handle);
        work(frame);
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
  const Finish post =
      stage("post", 1, Wait::kPipe, [&](const Frame&) { host.work("decode", 400 * kUs); }, finish);
  const Finish middle = stage(
      "infer", 1, Wait::kSemaphore, [&](const Frame& frame) { infer(accelerator, {&frame, 1}); },
      post);
  return {
      .period_ns = 3200 * kUs,
      .bottleneck = "infer",
      .capacity = 2,
      .submit = stage(
          "pre", 1, Wait::kCondition, [&](const Frame& frame) { host.preprocess(frame); }, middle)};
}

/// Workers that each take a frame all the way, on two engines, and a sink that polls.
Pipeline pool(Host& host, Accelerator& accelerator, const Finish& finish) {
  accelerator.start(2, Accelerator::Reporting::kTimes, 900 * kUs);
  const Finish sink = stage(
      "sink", 1, Wait::kPolling, [&](const Frame&) { host.work("decode", 200 * kUs); }, finish);
  const auto work = [&](const Frame& frame) {
    WEFT_SCOPE("app", "request");
    host.preprocess(frame);
    infer(accelerator, {&frame, 1});
  };
  return {.period_ns = 2400 * kUs,
          .bottleneck = "request",
          .capacity = 3,
          .preprocessors = 2,
          .submit = stage("worker", 2, Wait::kSemaphore, work, sink)};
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
    return stage(name, 1, wait, work_and_report, [](const Frame&) {});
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
          .submit = stage("main", 1, Wait::kCondition, work, [](const Frame&) {})};
}

/// Three frames make one task.
Pipeline batch(Host& host, Accelerator& accelerator, const Finish& finish) {
  accelerator.start(1, Accelerator::Reporting::kThreads, 1000 * kUs);
  const Finish post = stage(
      "post", 1, Wait::kCondition, [&](const Frame&) { host.work("decode", 150 * kUs); }, finish);
  const Frames ready = std::make_shared<Queue<Frame>>(Wait::kPipe);
  start_thread("batcher", [=, &accelerator] {
    const std::array frames = {ready->pop(), ready->pop(), ready->pop()};
    infer(accelerator, frames);
    for (const Frame& frame : frames) post(frame);
  });
  const auto gather = [ready](const Frame& frame) { ready->push(frame); };
  return {
      .period_ns = 1600 * kUs,
      .bottleneck = "network (planted)",
      .capacity = 6,
      .batch = 3,
      .submit = stage(
          "pre", 1, Wait::kSemaphore, [&](const Frame& frame) { host.preprocess(frame); }, gather)};
}

}  // namespace

Pipeline start_pipeline(std::string_view shape, Host& host, Accelerator& accelerator,
                        const Finish& finish) {
  if (shape == "chain") return chain(host, accelerator, finish);
  if (shape == "pool") return pool(host, accelerator, finish);
  if (shape == "fork") return fork_join(host, accelerator, finish);
  if (shape == "batch") return batch(host, accelerator, finish);
  throw std::invalid_argument("the shape is chain, pool, fork or batch");
}

}  // namespace planted
