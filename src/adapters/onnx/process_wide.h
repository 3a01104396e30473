#pragma once

#include <pthread.h>

#include <memory>
#include <mutex>

namespace weft::onnx {

/// The one `Value` of the process, locked while this lives. It is never destroyed, since programs
/// use the runtime from their own destructors, and a fork finds it whole.
template <typename Value>
class ProcessWide {
 public:
  ProcessWide() : lock_(shared().mutex) {}
  Value* operator->() const { return &shared().value; }

 private:
  struct Shared {
    std::mutex mutex;
    Value value;
  };

  static Shared& shared() {
    static Shared* const instance = [] {
      constexpr auto unlock = [] { shared().mutex.unlock(); };
      pthread_atfork([] { shared().mutex.lock(); }, unlock, unlock);
      return std::make_unique<Shared>().release();
    }();
    return *instance;
  }

  std::lock_guard<std::mutex> lock_;
};

}  // namespace weft::onnx
