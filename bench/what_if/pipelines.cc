#include "pipelines.h"

#include <mutex>

#include "accelerator.h"
#include "threads.h"

namespace what_if {
namespace {

using FrameWorkers = Workers<Frame>;

/// A paced chain of three threads.
void camera(Stream& stream, Changes& changes) {
  const Stage preprocess = changes.stage("preprocess", 3);
  const Stage infer = changes.stage("infer", 7);
  const Stage draw = changes.stage("draw", 2);
  FrameWorkers display("display", {.queue = 2}, [&](const Frame& frame) {
    frame.compute(draw);
    stream.end(frame);
  });
  FrameWorkers network("network", {.queue = 2}, [&](const Frame& frame) {
    frame.call(infer);
    display.give(frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(preprocess);
    network.give(frame);
  });
}

/// A free-running chain whose last stage is the slowest, so that every queue is full.
void transcode(Stream& stream, Changes& changes) {
  const Stage demux = changes.stage("demux", 1);
  const Stage decode = changes.stage("decode", 6);
  const Stage filter = changes.stage("filter", 3);
  const Stage encode = changes.stage("encode", 10);
  FrameWorkers encoder("encoder", {.queue = 2}, [&](const Frame& frame) {
    frame.call(encode);
    stream.end(frame);
  });
  FrameWorkers effects("effects", {.queue = 2}, [&](const Frame& frame) {
    frame.compute(filter);
    encoder.give(frame);
  });
  FrameWorkers decoder("decoder", {.queue = 3}, [&](const Frame& frame) {
    frame.call(decode);
    effects.give(frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(demux);
    decoder.give(frame);
  });
}

/// Paced requests, which a pool of three serves with time to spare.
void search(Stream& stream, Changes& changes) {
  const Stage parse = changes.stage("parse", 0.5);
  const Stage lookup = changes.stage("lookup", 15, 0.4);
  const Stage rank = changes.stage("rank", 2);
  FrameWorkers pool("searcher", {.threads = 3, .queue = 8}, [&](const Frame& frame) {
    frame.call(lookup);
    frame.compute(rank);
    stream.end(frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(parse);
    pool.give(frame);
  });
}

/// A free-running reader, a pool of three that is the limit, and a writer.
void thumbnails(Stream& stream, Changes& changes) {
  const Stage list = changes.stage("list", 4);
  const Stage fetch = changes.stage("fetch", 24, 0.3);
  const Stage shrink = changes.stage("shrink", 1.5);
  const Stage save = changes.stage("save", 2);
  FrameWorkers writer("writer", {.queue = 4}, [&](const Frame& frame) {
    frame.call(save);
    stream.end(frame);
  });
  FrameWorkers pool("fetcher", {.threads = 3, .queue = 4}, [&](const Frame& frame) {
    frame.call(fetch);
    frame.compute(shrink);
    writer.give(frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.call(list);
    pool.give(frame);
  });
}

/// A paced fork into two branches, and their join.
void fusion(Stream& stream, Changes& changes) {
  const Stage align = changes.stage("align", 1);
  const Stage cluster = changes.stage("cluster", 10);
  const Stage segment = changes.stage("segment", 6);
  const Stage merge = changes.stage("merge", 1.5);
  Queue<Frame> results(2);
  FrameWorkers lidar("lidar", {.queue = 1}, [&](const Frame& frame) {
    frame.call(cluster);
    results.push(frame);
  });
  FrameWorkers vision("vision", {.queue = 1}, [&](const Frame& frame) {
    frame.compute(segment);
    results.push(frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(align);
    lidar.give(frame);
    vision.give(frame);
    results.pop();
    results.pop();
    frame.compute(merge);
    stream.end(frame);
  });
}

/// A free-running host that submits a copy and a dependent task, and a thread that collects them.
void classify(Stream& stream, Changes& changes) {
  const Stage prepare = changes.stage("prepare", 5);
  const Stage upload = changes.stage("upload", 2);
  const Stage backbone = changes.stage("backbone", 10);
  const Stage label = changes.stage("label", 1);
  Engine dma("dma", WEFT_TASK_TRANSFER);
  Engine core("core0", WEFT_TASK_COMPUTE);
  struct InFlight {
    Frame frame;
    Task task;
  };
  Workers<InFlight> collector("collector", {.queue = 2}, [&](const InFlight& job) {
    WEFT_FRAME_SCOPE(job.frame.handle);
    job.task.wait();
    job.frame.compute(label);
    stream.end(job.frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(prepare);
    const Task copy = dma.submit(frame, upload);
    collector.give({frame, core.submit(frame, backbone, &copy)});
  });
}

/// A paced stream whose task often waits for the engine, which a second stream uses too.
void doorbell(Stream& stream, Changes& changes) {
  const Stage crop = changes.stage("crop", 1);
  const Stage faces = changes.stage("faces", 4);
  const Stage speech = changes.stage("speech", 11);
  Engine core("core0", WEFT_TASK_COMPUTE);
  const auto infer = [&](Stream& owner, const Frame& frame, const Stage& model) {
    WEFT_FRAME_SCOPE(frame.handle);
    core.submit(frame, model).wait();
    owner.end(frame);
  };
  Stream audio("audio", {.frames = 142, .period_ms = 17.3, .deadline_ms = 30});
  const auto listener = start_threads("listener", 1, [&] {
    audio.produce([&](const Frame& frame) { infer(audio, frame, speech); });
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(crop);
    infer(stream, frame, faces);
  });
}

/// Three free-running threads that commit under one lock, which is the limit.
void ledger(Stream& stream, Changes& changes) {
  const Stage receive = changes.stage("receive", 6);
  const Stage verify = changes.stage("verify", 1.5);
  const Stage commit = changes.stage("commit", 7);
  std::mutex journal;
  const auto tellers = start_threads("teller", 3, [&] {
    stream.produce([&](const Frame& frame) {
      WEFT_FRAME_SCOPE(frame.handle);
      frame.call(receive);
      frame.compute(verify);
      {
        const std::lock_guard lock(journal);
        frame.call(commit);
      }
      stream.end(frame);
    });
  });
}

/// A paced loop with a long frame now and then, after which the next ones begin late.
void tracker(Stream& stream, Changes& changes) {
  constexpr long kKeyFrameInterval = 9;
  const Stage track = changes.stage("track", 5);
  const Stage relocalize = changes.stage("relocalize", 12, 0.1);
  stream.produce([&](const Frame& frame) {
    frame.compute(track);
    if (frame.number % kKeyFrameInterval == kKeyFrameInterval - 1) frame.call(relocalize);
    stream.end(frame);
  });
}

/// A loop that shares its CPU with a periodic hog.
void beside_hog(Stream& stream, Changes& changes) {
  const Stage estimate = changes.stage("estimate", 4);
  const Stage solve = changes.stage("solve", 3);
  keep_to_cpus(1);
  const std::jthread hog = start_hog(changes.stage("indexer", 1.7), Milliseconds(5.3));
  stream.produce([&](const Frame& frame) {
    frame.compute(estimate);
    frame.compute(solve);
    stream.end(frame);
  });
}

/// Four free-running threads that compute on two CPUs, which are the limit.
void render(Stream& stream, Changes& changes) {
  const Stage shade = changes.stage("shade", 16);
  const Stage denoise = changes.stage("denoise", 8);
  const auto renderers = start_threads("renderer", 4, [&] {
    stream.produce([&](const Frame& frame) {
      frame.compute(shade);
      frame.compute(denoise);
      stream.end(frame);
    });
  });
}

/// A free-running chain of two threads on one CPU, so that the faster stage limits the rate too.
void archive(Stream& stream, Changes& changes) {
  const Stage checksum = changes.stage("checksum", 4);
  const Stage compress = changes.stage("compress", 7);
  keep_to_cpus(1);
  FrameWorkers packer("packer", {.queue = 3}, [&](const Frame& frame) {
    frame.compute(compress);
    stream.end(frame);
  });
  stream.produce([&](const Frame& frame) {
    frame.compute(checksum);
    packer.give(frame);
  });
}

/// Unchanged, each runs for about 2.5 s.
constexpr Pipeline kPipelines[] = {
    {"camera", {.frames = 250, .period_ms = 10, .deadline_ms = 15}, camera},
    {"transcode", {.frames = 250, .deadline_ms = 100}, transcode},
    {"search", {.frames = 320, .period_ms = 8, .deadline_ms = 23}, search},
    {"thumbnails", {.frames = 300, .deadline_ms = 60}, thumbnails},
    {"fusion", {.frames = 160, .period_ms = 16, .deadline_ms = 13.5}, fusion},
    {"classify", {.frames = 250, .deadline_ms = 33}, classify},
    {"doorbell", {.frames = 125, .period_ms = 20, .deadline_ms = 12}, doorbell},
    {"ledger", {.frames = 350, .deadline_ms = 20}, ledger},
    {"tracker", {.frames = 250, .period_ms = 10, .deadline_ms = 10}, tracker},
    {"control", {.frames = 160, .period_ms = 16, .deadline_ms = 11}, beside_hog},
    {"simulate", {.frames = 200, .deadline_ms = 14}, beside_hog},
    {"render", {.frames = 200, .deadline_ms = 50}, render},
    {"archive", {.frames = 220, .deadline_ms = 50}, archive}};

}  // namespace

std::span<const Pipeline> pipelines() { return kPipelines; }

}  // namespace what_if
