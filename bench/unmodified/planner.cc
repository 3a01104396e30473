// A path planner that sleeps for 10 ms after each plan, so that its period drifts with its work.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "plants.h"

namespace nav {

using Point = std::array<float, 2>;

template <typename Item>
class KdTree {
 public:
  // Its time is in the standard library's templates, some of them inlined.
  NOINLINE void rebuild(const std::vector<Item>& items) {
    for (size_t axis = 0; plant_lasts(kRareFunction); axis ^= 1) {
      nodes_ = items;
      std::ranges::sort(nodes_, {}, [axis](const Item& item) { return item[axis]; });
    }
  }

 private:
  std::vector<Item> nodes_;
};

class CostMap {
 public:
  NOINLINE float cost_of(const std::vector<Point>& path) {
    const std::lock_guard lock(mutex_);
    float cost = 0;
    for (const Point& point : path) cost += cells_[size_t(std::abs(point[0])) % cells_.size()];
    return cost;
  }

  NOINLINE void inflate() {
    const std::lock_guard lock(mutex_);
    while (plant_lasts(kMutex)) {
      for (size_t i = 1; i < cells_.size(); ++i) cells_[i] = (cells_[i - 1] + cells_[i]) / 3 + 1;
    }
  }

 private:
  std::mutex mutex_;
  std::vector<float> cells_ = std::vector<float>(40000);
};

class Planner {
 public:
  explicit Planner(CostMap& map) : map_(map) {}

  NOINLINE void plan() {
    sample(vary(4, 14));
    if (plant_begin(kRareFunction)) tree_.rebuild(path_);
    plant_end(kRareFunction);
    if (plant_begin(kAllocator)) expand_frontier();
    plant_end(kAllocator);
    plant_begin(kLongerFunction);
    smooth(vary(10, 30));
    plant_end(kLongerFunction);
    plant_begin(kMutex);
    cost_ = map_.cost_of(path_);
    plant_end(kMutex);
  }

 private:
  NOINLINE void sample(int tries) {
    for (; tries > 0; --tries) {
      for (Point& point : path_) {
        heading_ = std::fmod(heading_ * 1.7F + 1, 6.28F);
        point = {100 * std::cos(heading_), 100 * std::sin(heading_) + cost_ * 1e-9F};
      }
    }
  }

  [[gnu::always_inline]] void smooth(int passes) {
    for (; passes > 0 || plant_lasts(kLongerFunction); --passes) {
      for (size_t i = 1; i + 1 < path_.size(); ++i) {
        path_[i][0] = (path_[i - 1][0] + path_[i][0] + path_[i + 1][0] + 1) / 3;
        path_[i][1] = (path_[i - 1][1] + path_[i][1] + path_[i + 1][1] + 1) / 3;
      }
    }
  }

  NOINLINE void expand_frontier() {
    std::list<std::vector<Point>> frontier;
    while (plant_lasts(kAllocator)) {
      for (size_t i = 0; i < 1000; ++i) {
        frontier.emplace_back().reserve(4 + i * 37 % 200);
        if (frontier.size() > 100) frontier.resize(50);
      }
    }
  }

  CostMap& map_;
  KdTree<Point> tree_;
  std::vector<Point> path_ = std::vector<Point>(3000);
  float heading_ = 0;
  float cost_ = 0;
};

}  // namespace nav

int main(int argc, char** argv) {
  static constexpr Plant kPlants[] = {{kRareFunction, "nav::KdTree::rebuild"},
                                      {kLongerFunction, "nav::Planner::smooth"},
                                      {kAllocator, "nav::Planner::expand_frontier"},
                                      {kMutex, "nav::CostMap::inflate"}};
  plants_open(argc, argv, kPlants, std::size(kPlants));
  static nav::CostMap map;
  std::thread([] {
    while (true) {
      plant_await(kMutex);
      map.inflate();
    }
  }).detach();
  nav::Planner planner(map);
  while (plants_next_frame()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    planner.plan();
  }
}
