// The shape of the traces that loading, queries and exports are timed on, in every format.
//
// A few names are frequent and thousands are rare. Threads differ in how busy they are and how deep
// they nest. Most steps take nanoseconds and a few take far longer. It is the same in every run.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace uneven {

struct Thread {
  const char* name;
  int percent;           // of all slices
  unsigned usual_depth;  // at which a slice is as likely to end as to get a child
};

constexpr std::array<Thread, 6> kThreads{{{"main", 40, 4},
                                          {"infer", 25, 9},
                                          {"decode", 15, 2},
                                          {"planner", 12, 16},
                                          {"io", 6, 1},
                                          {"watchdog", 2, 1}}};

constexpr std::array kCategories{"dnn", "runtime", "camera", "io", "memory"};

/// The arguments that all slices of one name have.
enum class Keys : uint8_t {
  kNone,
  kBytes,          // an integer
  kLoad,           // a real
  kBytesAndShape,  // an integer and text
  kAll             // those three, and the integer `request`, which never repeats
};

struct Name {
  std::string text;
  size_t category = 0;
  Keys keys{};
};

/// The most frequent first.
inline const std::vector<Name> kNames = [] {
  constexpr std::array kWords{"conv",   "relu",      "Tensor",   "alloc",     "matmul",   "Queue",
                              "resize", "attention", "copy",     "Scheduler", "softmax",  "wait",
                              "io",     "normalize", "Pipeline", "decode",    "transpose"};
  constexpr std::array kKeys{Keys::kNone, Keys::kBytes,         Keys::kNone, Keys::kNone,
                             Keys::kLoad, Keys::kBytesAndShape, Keys::kNone, Keys::kBytes,
                             Keys::kNone, Keys::kNone,          Keys::kAll};
  std::minstd_rand random(1);
  std::vector<Name> names(4000);
  for (size_t rank = 0; rank < names.size(); ++rank) {
    std::string text = kWords[random() % kWords.size()];
    while (random() % 3 != 0) text.append("::").append(kWords[random() % kWords.size()]);
    names[rank] = {text + '_' + std::to_string(rank), random() % kCategories.size(),
                   kKeys[rank % kKeys.size()]};
  }
  return names;
}();

/// The values of the argument `shape`, the most frequent first.
inline const std::vector<std::string> kShapes = [] {
  std::vector<std::string> shapes(300);
  for (size_t rank = 0; rank < shapes.size(); ++rank) {
    shapes[rank] = std::to_string(1 + rank % 4) + 'x' + std::to_string(8 + rank / 4 * 8);
    for (size_t axis = 0; axis < rank % 3; ++axis) shapes[rank] += "x224";
  }
  return shapes;
}();

struct Slice {
  size_t name = 0;
  int64_t bytes = 0;
  double load = 0;
  size_t shape = 0;
  int64_t request = 0;
};

/// The beginnings and ends of one thread's slices.
class Steps {
 public:
  Steps(size_t thread, int64_t slices_of_all_threads)
      : random_(thread + 1),
        usual_depth_(kThreads[thread].usual_depth),
        slices_left_(slices_of_all_threads / 100 * kThreads[thread].percent),
        slowness_(kThreads[0].percent / static_cast<double>(kThreads[thread].percent)) {}

  bool is_done() const { return slices_left_ == 0 && open_.empty(); }

  /// The time until the next step. Threads with fewer slices are slower, so all end together.
  uint64_t next_pause_ns() {
    const double decades = fraction() < 0.002 ? 4 + 2.5 * fraction() : 1.5 + 2 * fraction();
    return static_cast<uint64_t>(slowness_ * std::pow(10, decades));
  }

  /// Calls `begin(slice)` or `end(slice)`.
  void take(auto begin, auto end) {
    const bool goes_deeper = random_() % (usual_depth_ + open_.size()) < usual_depth_;
    if (slices_left_ > 0 && goes_deeper && (fraction() > 0.15 || open_.empty())) {
      --slices_left_;
      open_.push_back({.name = zipf(kNames.size()),
                       .bytes = static_cast<int64_t>(std::exp2(24 * fraction())),
                       .load = std::round(1e5 * fraction()) / 1e3 + 0.0005,
                       .shape = zipf(kShapes.size()),
                       .request = slices_left_});
      begin(open_.back());
    } else {
      end(open_.back());
      open_.pop_back();
    }
  }

 private:
  double fraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  /// A rank below `count`, with a chance of about one over the rank.
  size_t zipf(size_t count) {
    const auto rank = static_cast<size_t>(std::pow(static_cast<double>(count + 1), fraction()));
    return std::min(rank, count) - 1;
  }

  std::mt19937_64 random_;
  unsigned usual_depth_;
  int64_t slices_left_;
  double slowness_;
  std::vector<Slice> open_;
};

}  // namespace uneven
