// Runs a model, and knows nothing of Weft.
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "network.h"

int main(int argc, char** argv) try {
  const long runs = argc > 2 ? std::atol(argv[2]) : 0;
  if (runs < 1) {
    std::fputs("usage: onnx_run MODEL RUNS [THREADS]\n", stderr);
    return 2;
  }
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(argc > 3 ? std::atoi(argv[3]) : 1);
  Network network({environment, argv[1], options});

  std::vector<std::chrono::duration<double, std::milli>> times(runs);
  float result = 0;
  for (auto& time : times) {
    const auto begin = std::chrono::steady_clock::now();
    result = network.run();
    time = std::chrono::steady_clock::now() - begin;
  }
  std::ranges::sort(times);
  std::printf("result %a\nmedian %.4f ms\n", result, times[times.size() / 2].count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "onnx_run: %s\n", error.what());
  return 1;
}
