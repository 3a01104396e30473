// unseen_pipelines                        lists the pipelines
// unseen_pipelines PIPELINE PLANTS SEED   runs one, as root, and prints its ground truth
#include <cstdio>
#include <cstdlib>

#include "pipelines.h"
#include "truth.h"

int main(int argc, char** argv) {
  using namespace unseen;
  const Pipeline pipelines[] = {camera(), transcoder(),  jobs(),       pool(),
                                stereo(), two_streams(), control(),    interpreter(),
                                lidar(),  gateway(),     accelerator()};
  if (argc == 1) {
    for (const Pipeline& pipeline : pipelines) std::puts(pipeline.name);
    return 0;
  }
  const int plants = argc == 4 ? std::atoi(argv[2]) : 0;
  for (const Pipeline& pipeline : pipelines) {
    if (plants <= 0 || std::string_view(argv[1]) != pipeline.name) continue;
    Run run(pipeline, plants, std::atoi(argv[3]));
    pipeline.run(run);
    print_truth(run);
    return 0;
  }
  std::fputs("usage: unseen_pipelines [PIPELINE PLANTS SEED]; alone, it lists the pipelines\n",
             stderr);
  return 2;
}
