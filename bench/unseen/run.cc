#include "run.h"

#include <algorithm>
#include <random>

#include "disk.h"
#include "hog.h"
#include "system.h"

namespace unseen {
namespace {

// The mean time between plants, which is several times what the longest takes to drain.
constexpr Ns kPlantSpacing = ms(220);
// Time for the threads and processes to start, before the first frame is due.
constexpr Ns kStartUp = ms(50);
// In typical frames.
constexpr double kSmallestPlant = 0.55;
constexpr double kLargestPlant = 3;
// How long before a tick, or into a step, a hog wakes.
constexpr Ns kHogOffset = ms(0.3);

}  // namespace

Run::Run(const Pipeline& pipeline, int plant_count, unsigned seed)
    : pipeline_(pipeline), seed_(seed), plants_(shared_array<Plant>(plant_count)) {
  const int spacing = static_cast<int>(kPlantSpacing / pipeline.period);
  std::mt19937 random(seed);
  std::uniform_int_distribution shift(0, spacing / 3);
  std::uniform_real_distribution size(kSmallestPlant, kLargestPlant);
  for (int i = 0; i < plant_count; ++i) {
    plants_[i] = {&pipeline.causes[i % pipeline.causes.size()], (i + 1) * spacing + shift(random),
                  static_cast<Ns>(size(random) * static_cast<double>(pipeline.latency))};
  }
  frames_ = (plant_count + 1) * spacing;

  for (const char* name : {pipeline.name, pipeline.second_stream}) {
    if (name) streams_.push_back(weft_stream_open(name, 2 * pipeline.latency));
  }
  outcomes_ = shared_array<Outcome>(streams_.size() * frames_);
  if (std::ranges::count(pipeline.causes, "io", &Cause::kind) > 0) prepare_disk();
  first_tick_ = real_time() + kStartUp;
}

Item Run::begin_now(int number) {
  return {.number = number, .frame = weft_frame_begin(streams_[0], number), .began = now()};
}

Item Run::begin_when_due(int number, Stamp stamp, int stream) {
  const Ns due = tick(number) + stream * pipeline_.period / 2;
  Item item = {.number = number, .stream = stream, .began = Moment::at(due)};
  if (const Ns size = planted(kAtTick, item)) hog_->schedule(due - kHogOffset, kHogOffset + size);
  rest_until(item.began);
  item.frame = stamp == kStamped ? weft_frame_begin_at(streams_[stream], number, due)
                                 : weft_frame_begin(streams_[stream], number);
  return item;
}

void Run::end(const Item& item) {
  weft_frame_end(item.frame);
  const Moment ended = now();
  outcomes_[item.stream * frames_ + item.number] = {item.stream, item.number, ended.real,
                                                    ended - item.began};
}

void Run::step(const char* name, Ns usual, const Item& item) {
  WEFT_SCOPE_DYNAMIC(pipeline_.name, name);
  const Plant* plant = start_plant(name, item);
  const std::string_view kind = plant ? plant->cause->kind : "";
  const Ns size = plant ? plant->size : 0;
  if (kind == "preempted") hog_->schedule(real_time() + kHogOffset, size);
  compute(varied(usual, item), kind == "compute" ? size : 0);
  if (kind == "sleep") rest(0, size);
  if (kind == "io") repeat_planted_io(size, read_disk);
  // After a fork, the first read has to copy its buffer. That should not be part of a plant.
  const auto reads_here = [&](const Cause& cause) {
    return cause.kind == "io" && cause.step == name;
  };
  if (item.number == 0 && std::ranges::any_of(pipeline_.causes, reads_here)) read_disk();
}

Ns Run::planted(std::string_view step, const Item& item) {
  const Plant* plant = start_plant(step, item);
  return plant ? plant->size : 0;
}

Ns Run::varied(Ns usual, const Item& item) const {
  std::seed_seq mix = {Ns{seed_}, Ns{item.number}, Ns{item.stream}, usual};
  std::minstd_rand random(mix);
  return usual * std::uniform_int_distribution(920, 1080)(random) / 1000;
}

Plant* Run::start_plant(std::string_view step, const Item& item) {
  const auto plant = std::ranges::find(plants_, item.number, &Plant::frame);
  if (item.stream != 0 || plant == plants_.end() || plant->cause->step != step) return nullptr;
  plant->began = real_time();
  return &*plant;
}

}  // namespace unseen
