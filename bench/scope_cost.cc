// What one scope costs, in Weft and its peers. This file has the method, and the floor.
#include "scope_cost.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <vector>

#include "format/counter.h"

namespace {

constexpr int kBurst = 100'000;
constexpr int kBursts = 41;

/// As large as Weft's default buffer, between the two threads.
constexpr size_t kFloorWords = 2 << 20;

struct alignas(128) FloorBuffer {
  std::vector<uint64_t> words = std::vector<uint64_t>(kFloorWords, 1);
  size_t next = 0;
};

void timer_floor(benchmark::State& state) {
  static std::array<FloorBuffer, 2> buffers;
  FloorBuffer& buffer = buffers.at(static_cast<size_t>(state.thread_index()));
  uint64_t* words = buffer.words.data();
  size_t next = buffer.next;
  for ([[maybe_unused]] auto step : state) {
    words[next] = weft::format::read_counter();
    benchmark::ClobberMemory();
    words[next + 1] = weft::format::read_counter();
    next = (next + 2) % kFloorWords;
  }
  buffer.next = next;
}
BENCHMARK(timer_floor)->Apply(in_bursts);

}  // namespace

void in_bursts(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(kBurst)->Repetitions(kBursts)->Threads(1)->Threads(2)->Setup(
      [](const benchmark::State&) { usleep(50'000); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  std::fflush(nullptr);
  // Tracy would wait for a farewell from its consumer.
  _exit(0);
}
