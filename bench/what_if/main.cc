// what_if_pipelines PIPELINE [NAME=FACTOR]...
// Runs a pipeline with the time of each named stage multiplied, and prints what it measured as
// JSON.
#include <sys/prctl.h>

#include <cstdio>
#include <stdexcept>

#include "pipelines.h"
#include "threads.h"

namespace what_if {
namespace {

const Pipeline& find_pipeline(const std::string& name) {
  std::string names;
  for (const Pipeline& pipeline : pipelines()) {
    if (pipeline.name == name) return pipeline;
    names.append(" ").append(pipeline.name);
  }
  throw std::invalid_argument("give one of these pipelines, and any NAME=FACTOR:" + names);
}

void run(const std::vector<std::string>& words) {
  const Pipeline& pipeline = find_pipeline(words.empty() ? "" : words.front());
  Changes changes;
  for (const std::string& change : std::span(words).subspan(1)) changes.add(change);

  // The pipelines are sized for two CPUs, on any machine.
  keep_to_cpus(2);
  // By default a sleep is 50 µs too long, which no factor would scale.
  prctl(PR_SET_TIMERSLACK, 1);

  Stream stream(pipeline.name, pipeline.plan);
  pipeline.run(stream, changes);
  changes.check_all_applied();
  std::puts(stream.figures().c_str());
}

}  // namespace
}  // namespace what_if

int main(int argc, char** argv) {
  try {
    what_if::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "what_if_pipelines: %s\n", error.what());
    return 1;
  }
}
