#include "network.h"

#include <weft/weft.h>

#include <cmath>
#include <utility>

namespace infer {
namespace {

constexpr const char* kKernelSource =
#include "kernels.inc"
    ;

// The weights are designed, not trained. Each class has two channels, which answer to brightness
// that rises and that falls in its direction.
constexpr int kClassCount = kClasses.size();
constexpr int kChannels = 2 * kClassCount;
constexpr int kBlocks = 3;

std::vector<float> edge_filters() {
  std::vector<float> weights;
  for (int channel = 0; channel < kChannels; ++channel) {
    const Stripes& stripes = kClasses[channel / 2];
    const double scale = (channel % 2 == 0 ? 1 : -1) / std::hypot(stripes.dx, stripes.dy);
    for (int y = -1; y <= 1; ++y) {
      for (int x = -1; x <= 1; ++x) {
        weights.push_back(static_cast<float>(scale * (x * stripes.dx + y * stripes.dy)));
      }
    }
  }
  return weights;
}

std::vector<float> blur_filters() { return std::vector<float>(kChannels * 9, 1.0F / 9); }

// Each output adds up the channels of its own class, and is held back by the others.
std::vector<float> votes(int outputs) {
  std::vector<float> weights;
  for (int output = 0; output < outputs; ++output) {
    for (int channel = 0; channel < kChannels; ++channel) {
      weights.push_back(output * kClassCount / outputs == channel / 2 ? 0.9F : -0.2F);
    }
  }
  return weights;
}

cl::Buffer allocate(int channels, int side) {
  return {CL_MEM_READ_WRITE, sizeof(float) * channels * side * side};
}

}  // namespace

cl::Program build_kernels() {
  WEFT_SCOPE("setup", "build kernels");
  weft_metadata("device", cl::Device::getDefault().getInfo<CL_DEVICE_NAME>().c_str());
  weft_metadata("model", "stripes-8x3");
  return {kKernelSource, /*build=*/true};
}

Network::Network(cl::Program program, int input_side)
    : program_(std::move(program)),
      queue_(cl::Context::getDefault()),
      input_{allocate(1, input_side), 1, input_side} {
  add_layer("conv3x3", kChannels, last().side - 2, edge_filters());
  add_layer("relu", kChannels, last().side);
  add_layer("max_pool", kChannels, last().side / 2);
  for (int block = 0; block < kBlocks; ++block) {
    add_layer("depthwise3x3", kChannels, last().side - 2, blur_filters());
    add_layer("pointwise", kChannels, last().side, votes(kChannels));
    add_layer("relu", kChannels, last().side);
    add_layer("max_pool", kChannels, last().side / 2);
  }
  add_layer("global_average", kChannels, 1);
  add_layer("dense", kClassCount, 1, votes(kClassCount));
  add_layer("softmax", kClassCount, 1);

  // A driver may finish compiling a kernel on its first use, which should not be in a frame.
  WEFT_SCOPE("setup", "warm up", WEFT_INT("layers", layers_.size()));
  classify(Tensor(input_side * input_side));
}

void Network::add_layer(const char* kernel, int channels, int side, std::vector<float> weights) {
  Layer layer{.kernel = {program_, kernel}, .output = {allocate(channels, side), channels, side}};
  if (!weights.empty()) {
    layer.weights = {CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof(float) * weights.size(),
                     weights.data()};
  }
  layer.kernel.setArg(0, last().buffer);
  layer.kernel.setArg(1, layer.output.buffer);
  layer.kernel.setArg(2, layer.weights);
  layer.kernel.setArg(3, last().side);
  layer.kernel.setArg(4, last().channels);
  layers_.push_back(std::move(layer));
}

Scores Network::classify(const Tensor& input) {
  queue_.enqueueWriteBuffer(input_.buffer, CL_FALSE, 0, sizeof(float) * input.size(), input.data());
  for (const Layer& layer : layers_) {
    // One size of work group for all, since PoCL compiles a kernel anew for each size.
    queue_.enqueueNDRangeKernel(layer.kernel, cl::NullRange,
                                cl::NDRange(layer.output.side, layer.output.channels), {1, 1});
  }
  Scores scores;
  queue_.enqueueReadBuffer(last().buffer, CL_TRUE, 0, sizeof scores, scores.data());
  return scores;
}

}  // namespace infer
