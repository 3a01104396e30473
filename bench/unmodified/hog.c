// Takes its CPU in bursts. `run` gives it the CPU and a real-time priority.
#include "plants.h"

int main(int argc, char** argv) {
  static const struct Plant kBurst = {kHog, ""};
  plants_open(argc, argv, &kBurst, 1);
  for (plants_sleep(); plants_next_frame(); plants_sleep()) {
    plant_begin(kHog);
    while (plant_lasts(kHog)) continue;
    plant_end(kHog);
  }
}
