#include <weft/weft.h>

#include "scope_cost.h"

namespace {

void weft_plain(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) {
    WEFT_SCOPE("bench", "plain");
    benchmark::ClobberMemory();
  }
}
BENCHMARK(weft_plain)->Apply(in_bursts);

void weft_args(benchmark::State& state) {
  int64_t count = 0;
  for ([[maybe_unused]] auto step : state) {
    WEFT_SCOPE("bench", "args", WEFT_INT("a", count), WEFT_INT("b", 2 * count));
    benchmark::DoNotOptimize(++count);
  }
}
BENCHMARK(weft_args)->Apply(in_bursts);

void weft_dynamic(benchmark::State& state) {
  int64_t count = 0;
  for ([[maybe_unused]] auto step : state) {
    WEFT_SCOPE_DYNAMIC("bench", "args", WEFT_INT("a", count), WEFT_INT("b", 2 * count));
    benchmark::DoNotOptimize(++count);
  }
}
BENCHMARK(weft_dynamic)->Apply(in_bursts);

template <auto begin, auto end>
void call_functions(benchmark::State& state) {
  int64_t count = 0;
  for ([[maybe_unused]] auto step : state) {
    const weft_arg args[] = {{"a", WEFT_ARG_INT, {count}}, {"b", WEFT_ARG_INT, {2 * count}}};
    end(begin("bench", "args", args, 2));
    benchmark::DoNotOptimize(++count);
  }
}
BENCHMARK(call_functions<weft_scope_begin, weft_scope_end>)
    ->Name("weft_function")
    ->Apply(in_bursts);
BENCHMARK(call_functions<weft_span_begin, weft_span_end>)->Name("weft_span")->Apply(in_bursts);

/// bench/run disables this category. The figure includes the loop.
void weft_disabled(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) {
    WEFT_SCOPE("off", "disabled");
    benchmark::ClobberMemory();
  }
}
BENCHMARK(weft_disabled)->Apply(in_bursts)->Iterations(5'000'000);

}  // namespace
