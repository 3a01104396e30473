// npu-app: classifies a camera's pictures on the accelerator, and checks each result on the host.
#include <algorithm>
#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "arguments.h"
#include "memory.h"
#include "operators.h"
#include "runtime.h"

namespace npu {
namespace {

constexpr const char* kUsage = R"(usage: npu-app [OPTION...] [MEMORY]
Runs a small int8 network on the accelerator whose memory is MEMORY (/dev/shm/npu0).
  --frames N       how many (100)
  --period-ms X    between two, and their deadline (20); 0 for as fast as they go
  --core N         the compute core (any)
  --slow-frame N   in that frame, the pooling layer does its work 2,000 times
  --hang-frame N   in that frame, the core hangs
  --reset-frame N  in that frame, the device resets
  --batch N        no frames: one task of that many convolutions, as another user's
)";

constexpr uint32_t kSide = 16;
constexpr uint32_t kChannels = 4;
constexpr size_t kPoolingLayer = 2;

std::vector<int8_t> noise(size_t count, uint32_t seed) {
  std::minstd_rand random(seed + 1);
  std::vector<int8_t> values(count);
  std::ranges::generate(values, [&] { return static_cast<int8_t>(random() >> 8); });
  return values;
}

Model classifier() {
  Model model{
      "classify",
      {{.opcode = NPU_CONV2D, .side = kSide, .channels = kChannels, .outputs = 8, .shift = 9},
       {.opcode = NPU_RELU, .side = kSide, .channels = 8},
       {.opcode = NPU_MAXPOOL, .side = kSide, .channels = 8},
       {.opcode = NPU_DENSE, .side = kSide / 2, .channels = 8, .outputs = 10, .shift = 12}}};
  uint32_t bytes = 0;
  for (npu_operator& op : model.operators)
    op.weights = std::exchange(bytes, bytes + npu_weight_bytes(&op));
  model.weights = noise(bytes, 0);
  return model;
}

std::vector<int8_t> run_on_host(const Model& model, std::vector<int8_t> tensor) {
  for (const npu_operator& op : model.operators) {
    std::vector<int8_t> output(npu_output_bytes(&op));
    for (uint32_t row = 0; row < npu_rows(&op); ++row)
      npu_compute_row(&op, row, model.weights.data(), tensor.data(), output.data());
    tensor = std::move(output);
  }
  return tensor;
}

struct Plan {
  std::string path = kDefaultPath;
  double frames = 100;
  double period_ms = 20;
  double core = NPU_ANY_CORE;
  double slow_frame = -1;
  double hang_frame = -1;
  double reset_frame = -1;
  double batch = 0;
};

void run_batch(const Plan& plan, Queue& queue) {
  Model model = classifier();
  model.name = "batch";
  model.operators.resize(1);
  model.operators[0].extra_turns = static_cast<uint32_t>(plan.batch) - 1;
  queue.submit(model, noise(kSide * kSide * kChannels, 0), static_cast<uint32_t>(plan.core));
  queue.wait();
}

void run_camera(const Plan& plan, Queue& queue) {
  const std::chrono::nanoseconds period(static_cast<int64_t>(plan.period_ms * 1e6));
  const weft_stream camera = weft_stream_open("camera", static_cast<uint64_t>(period.count()));
  const Model network = classifier();
  uint32_t checked = 0;
  for (uint32_t number = 0; number < plan.frames; ++number) {
    const auto next = std::chrono::steady_clock::now() + period;
    Model model = network;
    npu_operator& pooling = model.operators[kPoolingLayer];
    if (number == plan.slow_frame) pooling.extra_turns = 1999;
    if (number == plan.hang_frame) pooling.opcode = NPU_HANG;
    if (number == plan.reset_frame) pooling.opcode = NPU_RESET;
    const std::vector<int8_t> picture = noise(kSide * kSide * kChannels, number);

    const weft_frame frame = weft_frame_begin(camera, number);
    std::vector<int8_t> scores;
    {
      WEFT_FRAME_SCOPE(frame);
      queue.submit(model, picture, static_cast<uint32_t>(plan.core));
      scores = queue.wait();
    }
    (scores.empty() ? weft_frame_drop : weft_frame_end)(frame);

    if (!scores.empty() && scores != run_on_host(network, picture))
      throw std::runtime_error("frame " + std::to_string(number) + " has a wrong result");
    checked += scores.empty() ? 0 : 1;
    std::this_thread::sleep_until(next);
  }
  std::printf("%u frames, each with the host's result\n", checked);
}

}  // namespace
}  // namespace npu

int main(int argc, char** argv) try {
  npu::Plan plan;
  npu::read_arguments(argc, argv, npu::kUsage, plan.path,
                      {{"frames", &plan.frames, 0, 1e9},
                       {"period-ms", &plan.period_ms, 0, 1e6},
                       {"core", &plan.core, 0, NPU_MAX_COMPUTE_CORES - 1},
                       {"slow-frame", &plan.slow_frame, 0, 1e9},
                       {"hang-frame", &plan.hang_frame, 0, 1e9},
                       {"reset-frame", &plan.reset_frame, 0, 1e9},
                       {"batch", &plan.batch, 1, 1e6}});
  npu::Queue queue(plan.path);
  (plan.batch != 0 ? npu::run_batch : npu::run_camera)(plan, queue);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "npu-app: %s\n", error.what());
  return 1;
}
