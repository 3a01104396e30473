// A frame begins at the camera and ends in postprocess. Its handle travels with the picture, and
// each stage opens a frame scope, so everything in between belongs to it: OpenCL's tasks too.
#include "pipeline.h"

#include <pthread.h>
#include <weft/weft.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "channel.h"
#include "network.h"
#include "picture.h"

namespace infer {
namespace {

struct Job {
  int number;
  weft_frame frame;
  weft_flow flow;
  Picture picture;
  Tensor tensor;
  Scores scores;
};

std::jthread start_thread(std::string name, auto body) {
  return std::jthread([name = std::move(name), body] {
    pthread_setname_np(pthread_self(), name.c_str());  // The trace shows this name.
    body();
  });
}

void sleep_until(uint64_t time_ns) {
  const uint64_t now_ns = weft_now_ns();
  if (time_ns > now_ns) std::this_thread::sleep_for(std::chrono::nanoseconds(time_ns - now_ns));
}

class Pipeline {
 public:
  explicit Pipeline(const Options& options) : options_(options) {}

  Result run(std::vector<Network>& networks) {
    const uint64_t start_ns = weft_now_ns();
    std::jthread last_stage = start_thread("postprocess", [this] { postprocess(); });
    {
      std::vector<std::jthread> stages;
      stages.reserve(networks.size() + 2);
      for (Network& network : networks) {
        stages.push_back(start_thread("infer" + std::to_string(stages.size()),
                                      [this, &network] { infer(network); }));
      }
      stages.push_back(start_thread("preprocess", [this] { preprocess(); }));
      stages.push_back(start_thread("camera", [this] { camera(); }));
    }
    classified_.close();
    last_stage.join();
    result_.seconds = static_cast<double>(weft_now_ns() - start_ns) / 1e9;
    return result_;
  }

 private:
  void camera() {
    const weft_stream stream =
        weft_stream_open("camera", static_cast<uint64_t>(options_.deadline_ms * 1e6));
    const bool paced = options_.fps > 0;
    const uint64_t start_ns = weft_now_ns();
    for (int number = 0; number < options_.frame_count; ++number) {
      // A sensor keeps its own time. If this thread wakes late, the frame is already under way.
      const uint64_t exposed_ns =
          paced ? start_ns + static_cast<uint64_t>(number * 1e9 / options_.fps) : weft_now_ns();
      sleep_until(exposed_ns);
      const weft_frame frame = weft_frame_begin_at(stream, number, exposed_ns);
      if (paced && captured_.full()) {
        WEFT_LOG("camera", WEFT_WARNING, "dropped frame %d: the pipeline is full", number);
        weft_frame_drop(frame);
        ++result_.dropped;
      } else {
        captured_.push(capture(number, frame));
      }
    }
    captured_.close();
  }

  Job capture(int number, weft_frame frame) {
    WEFT_FRAME_SCOPE(frame);
    WEFT_SCOPE("camera", "capture", WEFT_INT("frame", number));
    WEFT_COUNTER("pipeline", "frames_in_flight", in_flight_ + 1);
    ++in_flight_;  // Not in the macro, whose arguments are evaluated only while recording.
    return {number, frame, weft_flow_begin(), take_picture(number, options_.picture_side)};
  }

  void preprocess() {
    while (auto job = captured_.pop()) {
      {
        WEFT_FRAME_SCOPE(job->frame);
        WEFT_SCOPE("dnn", "preprocess", WEFT_INT("from_side", options_.picture_side),
                   WEFT_INT("to_side", options_.picture_side / 2));
        weft_flow_step(job->flow);
        job->tensor = to_tensor(job->picture, options_.picture_side);
      }
      prepared_.push(std::move(*job));
    }
    prepared_.close();
  }

  void infer(Network& network) {
    while (auto job = prepared_.pop()) {
      {
        WEFT_FRAME_SCOPE(job->frame);
        WEFT_SCOPE("dnn", "infer");
        weft_flow_step(job->flow);
        job->scores = network.classify(job->tensor);
      }
      classified_.push(std::move(*job));
    }
  }

  void postprocess() {
    while (const auto job = classified_.pop()) {
      judge(*job);
      weft_frame_end(job->frame);
      --in_flight_;
      WEFT_COUNTER("pipeline", "frames_in_flight", in_flight_);
    }
  }

  void judge(const Job& job) {
    WEFT_FRAME_SCOPE(job.frame);
    WEFT_SCOPE("dnn", "postprocess");
    weft_flow_end(job.flow);
    const size_t best = std::ranges::max_element(job.scores) - job.scores.begin();
    WEFT_INSTANT("dnn", "result", WEFT_STR("class", kClasses[best].name),
                 WEFT_DOUBLE("probability", job.scores[best]));
    if (std::exchange(seen_class_, best) != best) {
      WEFT_LOG("dnn", WEFT_INFO, "frame %d shows %s stripes", job.number, kClasses[best].name);
    }
    ++result_.classified;
    if (best == true_class(job.number)) ++result_.correct;
  }

  const Options options_;
  Channel<Job> captured_;
  Channel<Job> prepared_;
  Channel<Job> classified_;
  std::atomic<int> in_flight_ = 0;
  size_t seen_class_ = kClasses.size();
  Result result_;
};

}  // namespace

Result run_pipeline(const Options& options) {
  const cl::Program program = build_kernels();
  std::vector<Network> networks;
  networks.reserve(options.thread_num);
  for (int worker = 0; worker < options.thread_num; ++worker) {
    networks.emplace_back(program, options.picture_side / 2);
  }
  return Pipeline(options).run(networks);
}

}  // namespace infer
