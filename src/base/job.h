#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

namespace weft {

/// Work that is done inside another program, such as Python. Its threads print nothing: warnings
/// are kept, and no progress is shown. That program may ask it to stop.
class Job {
 public:
  /// What `stop_if_asked` throws. It is no Error, so that no reader takes it for bad input.
  struct Stopped {};

  /// The job of this thread. The command line has none.
  static Job* current();
  /// For the rest of this thread's life.
  static void set_current(Job* job);

  void ask_to_stop() { is_asked_to_stop_ = true; }
  bool is_asked_to_stop() const { return is_asked_to_stop_; }

  void keep_warning(std::string message);
  std::vector<std::string> take_warnings();

 private:
  std::atomic<bool> is_asked_to_stop_ = false;
  std::mutex warnings_lock_;
  std::vector<std::string> warnings_;
};

/// Long work calls this now and then. Progress and parallel.h do so for their users.
void stop_if_asked();

}  // namespace weft
