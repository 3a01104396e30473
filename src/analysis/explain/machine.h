// What is known of the machine, beyond who held each CPU.
#pragma once

#include "trace/query/timeline.h"
#include "trace/trace.h"

namespace weft::explain {

class Index;

class Machine {
 public:
  Machine() = default;
  explicit Machine(const Index& index);

  Timeline<Counter> frequencies;  // by CPU
  /// What frames mostly ran at; 0 if unknown.
  double usual_frequency = 0;
};

double value_of(const Counter& sample);

}  // namespace weft::explain
