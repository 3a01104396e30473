// A game's loop at about 80 Hz, which waits in poll. Its systems are virtual, and some recurse.
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "plants.h"

namespace sim {

struct Scene {
  std::array<double, 4096> heights = {};
  std::array<char, 160 << 10> replay = {};
  std::mutex assets_mutex;
  pthread_spinlock_t sound_lock = {};
  double texture = 0;
  double sound = 0;
};

class System {
 public:
  virtual ~System() = default;
  virtual void advance(Scene& scene) = 0;
};

NOINLINE double relax(double value, int steps) {
  for (; steps > 0; --steps) value = 1 / (1.5 + value * value);
  return value;
}

class Physics : public System {
 public:
  void advance(Scene& scene) override {
    const int steps = vary(25, 45);
    for (double& height : scene.heights) height = relax(height, steps);
    if (plant_begin(kRareFunction)) subdivide(scene, 0, 40);
    plant_end(kRareFunction);
  }

 private:
  // The stack is up to 40 calls deep.
  NOINLINE static void subdivide(Scene& scene, size_t cell, int depth) {
    if (depth == 0 || !plant_lasts(kRareFunction)) return;
    for (size_t child = 0; child < 2; ++child) {
      subdivide(scene, (2 * cell + child) % scene.heights.size(), depth - 1);
      for (double& height : scene.heights) height = (height + scene.heights[cell] + 1) / 3;
    }
  }
};

class Renderer : public System {
 public:
  void advance(Scene& scene) override {
    plant_begin(kMutex);
    const std::lock_guard lock(scene.assets_mutex);
    plant_end(kMutex);
    scene.texture = relax(scene.texture, vary(40000, 90000));
  }
};

class Mixer : public System {
 public:
  void advance(Scene& scene) override {
    plant_begin(kSpinLock);
    pthread_spin_lock(&scene.sound_lock);
    plant_end(kSpinLock);
    scene.sound = relax(scene.sound, 10000);
    pthread_spin_unlock(&scene.sound_lock);
  }
};

// It writes through stdio, which calls `write` only when its buffer is full.
class Replay : public System {
 public:
  explicit Replay(int fd) : file_(fdopen(fd, "w")) { require(file_ != nullptr, "fdopen"); }

  void advance(Scene& scene) override {
    const size_t size = plant_begin(kBlockedWrite) ? scene.replay.size() : 700;
    require(std::fwrite(scene.replay.data(), size, 1, file_) == 1, "fwrite");
    plant_end(kBlockedWrite);
  }

 private:
  std::FILE* file_;
};

class World {
 public:
  explicit World(int replay_fd) {
    systems_.push_back(std::make_unique<Physics>());
    systems_.push_back(std::make_unique<Mixer>());
    systems_.push_back(std::make_unique<Renderer>());
    systems_.push_back(std::make_unique<Replay>(replay_fd));
  }

  NOINLINE void tick(Scene& scene) {
    for (const auto& system : systems_) system->advance(scene);
  }

 private:
  std::vector<std::unique_ptr<System>> systems_;
};

NOINLINE void compress_texture(Scene& scene) {
  const std::lock_guard lock(scene.assets_mutex);
  while (plant_lasts(kMutex)) {
    for (int i = 0; i < 20000; ++i) scene.texture = 2 / (1 + scene.texture);
  }
}

NOINLINE void load_sound(Scene& scene) {
  pthread_spin_lock(&scene.sound_lock);
  while (plant_lasts(kSpinLock)) scene.sound = relax(scene.sound, 20000);
  pthread_spin_unlock(&scene.sound_lock);
}

void load_in_background(PlantType type, const std::function<void(Scene&)>& job, Scene& scene) {
  std::thread([type, job, &scene] {
    pthread_setname_np(pthread_self(), "loader");
    while (true) {
      plant_await(type);
      job(scene);
    }
  }).detach();
}

}  // namespace sim

int main(int argc, char** argv) {
  static constexpr Plant kPlants[] = {{kRareFunction, "sim::Physics::subdivide"},
                                      {kSpinLock, "sim::Mixer::advance sim::load_sound"},
                                      {kMutex, "sim::compress_texture"},
                                      {kBlockedWrite, "sim::Replay::advance"}};
  plants_open(argc, argv, kPlants, std::size(kPlants));
  static sim::Scene scene;
  pthread_spin_init(&scene.sound_lock, PTHREAD_PROCESS_PRIVATE);
  int ends[2];
  require(pipe(ends) == 0, "pipe");
  std::thread(plant_read_pipe, ends[0]).detach();
  sim::load_in_background(kMutex, sim::compress_texture, scene);
  sim::load_in_background(kSpinLock, sim::load_sound, scene);
  sim::World world(ends[1]);
  using Clock = std::chrono::steady_clock;
  for (auto due = Clock::now(); plants_next_frame();) {
    due = std::max(due + std::chrono::microseconds(12500), Clock::now());
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    if (left.count() > 0) poll(nullptr, 0, int(left.count()));
    world.tick(scene);
  }
}
