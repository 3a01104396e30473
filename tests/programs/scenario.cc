#include "scenario.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

void check(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "scenario: failed: %s\n", what);
  _exit(1);
}

int main(int argc, char** argv) {
  Scenarios scenarios = api_scenarios();
  scenarios.merge(hazard_scenarios());
  scenarios.merge(load_scenarios());
  check(argc > 1 && scenarios.contains(argv[1]), "a known name");
  Numbers numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(std::atol(argv[i]));
  scenarios[argv[1]](numbers);
}
