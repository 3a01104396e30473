#include "truth.h"

#include <algorithm>
#include <iostream>
#include <limits>

namespace unseen {
namespace {

Ns delay_by_plant(const Outcome& frame) { return frame.latency.real - frame.latency.unplanted; }

/// The median latency on one clock, of a stream's frames that plants left alone.
Ns typical_latency(const Run& run, int stream, Ns Moment::* clock) {
  std::vector<Ns> latencies;
  for (const Outcome& frame : run.outcomes()) {
    const bool left_alone = std::abs(delay_by_plant(frame)) < run.pipeline().latency / 10;
    if (frame.ended && frame.stream == stream && left_alone) {
      latencies.push_back(frame.latency.*clock);
    }
  }
  if (latencies.empty()) return 0;
  std::ranges::sort(latencies);
  return latencies[latencies.size() / 2];
}

/// Leaves the line open for more keys.
std::ostream& print_plant(const Run& run, const Plant& plant, const char* role) {
  return std::cout << R"({"pipeline":")" << run.pipeline().name << R"(","role":")" << role
                   << R"(","kind":")" << plant.cause->kind << R"(","culprit":")"
                   << plant.cause->culprit << R"(","plant_frame":)" << plant.frame
                   << R"(,"plant_ns":)" << plant.size;
}

void print_frame(const Run& run, const Plant& plant, const char* role, const Outcome& frame,
                 const Moment& typical) {
  const Moment excess = frame.latency - typical;
  const Ns size = delay_by_plant(frame);
  const Ns left = std::clamp<Ns>(excess.undisturbed, 0, size);
  // Noise also counts where it only kept the plant's backlog from draining.
  const Ns noise = std::max(excess.real, size) - left;
  const Pipeline& pipeline = run.pipeline();
  print_plant(run, plant, role) << R"(,"stream":")"
                                << (frame.stream == 0 ? pipeline.name : pipeline.second_stream)
                                << R"(","frame":)" << frame.number << R"(,"latency_ns":)"
                                << frame.latency.real << R"(,"typical_ns":)" << typical.real
                                << R"(,"size_ns":)" << size << R"(,"left_ns":)" << left
                                << R"(,"noise_ns":)" << noise << R"(,"outweighed":)"
                                << std::boolalpha << (noise > left) << "}\n";
}

}  // namespace

void print_truth(const Run& run) {
  std::vector<Moment> typical;
  for (const int stream : {0, 1}) {
    typical.push_back({.real = typical_latency(run, stream, &Moment::real),
                       .undisturbed = typical_latency(run, stream, &Moment::undisturbed)});
  }
  std::vector<Outcome> frames(run.outcomes().begin(), run.outcomes().end());
  std::ranges::sort(frames, {}, &Outcome::ended);

  const std::span<const Plant> plants = run.plants();
  for (size_t i = 0; i < plants.size(); ++i) {
    const Plant& plant = plants[i];
    // A plant never begins if its frame is dropped.
    const auto next = std::ranges::find_if(plants.subspan(i + 1), &Plant::began);
    const Ns until = next == plants.end() ? std::numeric_limits<Ns>::max() : next->began;
    int delayed = 0;
    for (const Outcome& frame : frames) {
      if (!plant.began || frame.ended < plant.began || frame.ended >= until) continue;
      if (delay_by_plant(frame) < typical[frame.stream].undisturbed / 2) continue;
      print_frame(run, plant, delayed++ == 0 ? "planted" : "queued", frame, typical[frame.stream]);
    }
    if (delayed == 0) print_plant(run, plant, "hidden") << "}\n";
  }
}

}  // namespace unseen
