// A small convolutional network that tells which way stripes run. There is no tracing of OpenCL
// here: `weft record` turns each of its kernels and transfers into a task.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <array>
#include <vector>

#include "picture.h"

namespace infer {

/// The probability of each of kClasses.
using Scores = std::array<float, kClasses.size()>;

/// Compiles the kernels for the default device.
cl::Program build_kernels();

/// One copy of the network, with a command queue of its own, for one thread at a time.
class Network {
 public:
  Network(cl::Program program, int input_side);

  Scores classify(const Tensor& input);

 private:
  struct Activation {
    cl::Buffer buffer;
    int channels;
    int side;
  };
  struct Layer {
    cl::Kernel kernel;
    cl::Buffer weights;
    Activation output;
  };

  const Activation& last() const { return layers_.empty() ? input_ : layers_.back().output; }
  void add_layer(const char* kernel, int channels, int side, std::vector<float> weights = {});

  cl::Program program_;
  cl::CommandQueue queue_;
  Activation input_;
  std::vector<Layer> layers_;
};

}  // namespace infer
