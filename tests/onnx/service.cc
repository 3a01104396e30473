// Runs a model of many small operators, knows nothing of Weft, and prints what that took.
// With several threads, they are operators that use them.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "made_up_model.h"
#include "network.h"

namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

/// For how long this thread has been kept from a CPU by others; 0 if the kernel does not tell.
Microseconds time_preempted() {
  static const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  std::array<char, 128> text{};
  if (file < 0 || pread(file, text.data(), text.size() - 1, 0) <= 0) return {};
  char* rest = nullptr;
  std::strtoll(text.data(), &rest, 10);
  return std::chrono::nanoseconds(std::strtoll(rest, nullptr, 10));
}

long kilobytes_of(const std::string& key) {
  std::ifstream status("/proc/self/status");
  long value = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> value;
  }
  return value;
}

}  // namespace

int main(int argc, char** argv) try {
  const long runs = argc > 2 ? std::atol(argv[2]) : 0;
  if (runs < 1) {
    std::fputs("usage: onnx_service OPERATORS RUNS [MICROSECONDS_OF_REST [THREADS]]\n", stderr);
    return 2;
  }
  const std::chrono::microseconds rest(argc > 3 ? std::atol(argv[3]) : 0);
  const Ort::Env environment(ORT_LOGGING_LEVEL_WARNING);
  Ort::SessionOptions options;
  const int threads = argc > 4 ? std::atoi(argv[4]) : 1;
  options.SetIntraOpNumThreads(threads);
  const std::string model = (threads == 1 ? chain_model : products_model)(std::atol(argv[1]));
  Network network({environment, model.data(), model.size(), options});

  Microseconds total{};
  Microseconds longest{};
  float result = 0;
  for (long i = 0; i < runs; ++i) {
    const Microseconds preempted = time_preempted();
    const auto begin = std::chrono::steady_clock::now();
    result = network.run();
    const auto end = std::chrono::steady_clock::now();
    const Microseconds took =
        std::max<Microseconds>(end - begin - (time_preempted() - preempted), Microseconds{});
    total += took;
    longest = std::max(longest, took);
    // A sign of life, for tests that interrupt it.
    if (i == 200) std::ofstream("warm").put('\n');
    std::this_thread::sleep_for(rest);
  }
  std::printf("result %a\nmean_us %.2f\nlongest_us %.0f\npeak_kb %ld\nshared_kb %ld\n", result,
              total.count() / static_cast<double>(runs), longest.count(), kilobytes_of("VmHWM:"),
              kilobytes_of("RssShmem:"));
} catch (const std::exception& error) {
  std::fprintf(stderr, "onnx_service: %s\n", error.what());
  return 1;
}
