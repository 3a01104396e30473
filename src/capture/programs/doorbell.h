#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "format/control.h"

namespace weft {

/// A thread that hears programs ring. They do so through a futex, and not by a signal, since that
/// works in any sandbox, from any pid namespace and for any user.
class Doorbell {
 public:
  /// `on_ring` is called on that thread.
  Doorbell(format::Commons& commons, std::function<void()> on_ring);
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell();

 private:
  void listen(uint32_t heard);

  format::Commons& commons_;
  std::function<void()> on_ring_;
  std::atomic<bool> is_leaving_ = false;
  std::thread thread_;
};

}  // namespace weft
