#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "queue.h"
#include "stage.h"

namespace what_if {

/// Keeps this thread, and those that it starts later, to the first `count` of its CPUs.
void keep_to_cpus(int count);

/// Starts `count` threads of one name. They are joined when the result is destroyed.
[[nodiscard]] std::vector<std::jthread> start_threads(const char* name, int count,
                                                      const std::function<void()>& body);

/// Threads that serve one queue. Its destructor waits until they have served every item, so declare
/// a pipeline's last workers first.
template <typename Item>
class Workers {
 public:
  struct Size {
    int threads = 1;
    size_t queue;
  };

  Workers(const char* name, Size size, const std::function<void(const Item&)>& serve)
      : queue_(size.queue), threads_(start_threads(name, size.threads, [this, serve] {
          while (const auto item = queue_.pop()) serve(*item);
        })) {}
  ~Workers() { queue_.close(); }

  /// Waits while the queue is full.
  void give(const Item& item) { queue_.push(item); }

 private:
  Queue<Item> queue_;
  std::vector<std::jthread> threads_;
};

/// Starts a real-time thread that computes once a period, and records nothing itself. It has the
/// name of `burst`. A burst of no time starts no thread.
[[nodiscard]] std::jthread start_hog(const Stage& burst, Milliseconds period);

}  // namespace what_if
