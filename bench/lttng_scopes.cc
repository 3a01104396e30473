#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"
#include "scope_cost.h"

namespace {

void require_recording(benchmark::State& state) {
  if (!lttng_ust_tracepoint_enabled(bench, begin)) state.SkipWithError("LTTng is not recording");
}

void lttng_plain(benchmark::State& state) {
  require_recording(state);
  for ([[maybe_unused]] auto step : state) {
    lttng_ust_tracepoint(bench, begin);
    benchmark::ClobberMemory();
    lttng_ust_tracepoint(bench, end);
  }
}
BENCHMARK(lttng_plain)->Apply(in_bursts)->Iterations(20'000);

void lttng_args(benchmark::State& state) {
  require_recording(state);
  long count = 0;
  for ([[maybe_unused]] auto step : state) {
    lttng_ust_tracepoint(bench, begin_args, count, 2 * count);
    benchmark::DoNotOptimize(++count);
    lttng_ust_tracepoint(bench, end);
  }
}
BENCHMARK(lttng_args)->Apply(in_bursts)->Iterations(20'000);

}  // namespace
