// A camera thread at 60 Hz that wakes a worker, which tracks objects. Pictures queue between them.
#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "plants.h"

namespace vision {

class SpinLock {
 public:
  void lock() {
    while (taken_.exchange(true, std::memory_order_acquire)) {
      while (taken_.load(std::memory_order_relaxed)) continue;
    }
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

class Camera {
 public:
  void run(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "camera");
    for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested();) {
      std::this_thread::sleep_until(due += std::chrono::microseconds(16667));
      {
        const std::lock_guard lock(mutex_);
        ++waiting_;
      }
      ready_.notify_one();
    }
  }

  void take() {
    std::unique_lock lock(mutex_);
    ready_.wait(lock, [this] { return waiting_ > 0; });
    --waiting_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable ready_;
  int waiting_ = 0;
};

template <int kStride>
NOINLINE uint32_t correlate(const std::vector<uint8_t>& picture, uint32_t score) {
  for (size_t i = kStride; i < picture.size(); ++i) {
    score = score * 31 + uint32_t{picture[i]} * picture[i - kStride];
  }
  return score;
}

class Tracker {
 public:
  NOINLINE void update() {
    for (int scale = vary(15, 35); scale > 0; --scale) score_ = correlate<1>(picture_, score_);
    plant_begin(kMutex);
    classify();
    plant_end(kMutex);
    plant_begin(kLongerFunction);
    associate(vary(3, 12));
    plant_end(kLongerFunction);
    if (plant_begin(kPageFaults)) save_keyframe();
    plant_end(kPageFaults);
    plant_begin(kSpinLock);
    publish();
    plant_end(kSpinLock);
  }

  NOINLINE void retrain() {
    const std::lock_guard lock(model_mutex_);
    while (plant_lasts(kMutex)) model_ = correlate<1>(picture_, model_);
  }

  NOINLINE void draw_overlay() {
    const std::lock_guard lock(overlay_lock_);
    plant_sleep(kSpinLock);
  }

 private:
  NOINLINE void classify() {
    const std::shared_lock lock(model_mutex_);
    score_ += model_;
  }

  // Samples cannot tell more calls of `correlate` from longer ones, so either name is right.
  NOINLINE void associate(int candidates) {
    for (; candidates > 0 || plant_lasts(kLongerFunction); --candidates) {
      score_ = correlate<320>(picture_, score_);
    }
  }

  NOINLINE void save_keyframe() {
    while (plant_lasts(kPageFaults)) keyframe_ = std::vector<uint8_t>(3 << 20, uint8_t(score_));
  }

  NOINLINE void publish() {
    const std::lock_guard lock(overlay_lock_);
    shown_ = score_;
  }

  std::vector<uint8_t> picture_ = std::vector<uint8_t>(320 * 240, 7);
  std::vector<uint8_t> keyframe_;
  std::shared_mutex model_mutex_;
  SpinLock overlay_lock_;
  uint32_t model_ = 0;
  uint32_t score_ = 0;
  uint32_t shown_ = 0;
};

}  // namespace vision

int main(int argc, char** argv) {
  static constexpr Plant kPlants[] = {
      {kLongerFunction, "vision::Tracker::associate vision::correlate"},
      {kPageFaults, "vision::Tracker::save_keyframe"},
      {kSpinLock, "vision::SpinLock::lock vision::Tracker::publish vision::Tracker::draw_overlay"},
      {kMutex, "vision::Tracker::retrain"}};
  plants_open(argc, argv, kPlants, std::size(kPlants));
  // Each keyframe is then fresh memory, in small pages.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  static vision::Tracker tracker;
  const auto serve = [](PlantType type, void (vision::Tracker::*work)()) {
    while (true) {
      plant_await(type);
      (tracker.*work)();
    }
  };
  std::thread(serve, kMutex, &vision::Tracker::retrain).detach();
  std::thread(serve, kSpinLock, &vision::Tracker::draw_overlay).detach();
  vision::Camera camera;
  const std::jthread producer([&camera](const std::stop_token& stop) { camera.run(stop); });
  std::thread([&camera] {
    pthread_setname_np(pthread_self(), "track");
    while (plants_next_frame()) {
      camera.take();
      tracker.update();
    }
  }).join();
}
