#pragma once

#include <benchmark/benchmark.h>

/// Short bursts with a pause before each, so that every tracer's consumer keeps up: a dropped
/// event costs less than a kept one, and would flatter the figure.
void in_bursts(benchmark::internal::Benchmark* benchmark);
