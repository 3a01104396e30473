// The threads and processes of a pipeline.
#pragma once

#include <sys/types.h>

#include <functional>
#include <thread>

namespace unseen {

class Hog;

/// Where a thread runs. The default is any CPU.
struct Place {
  enum Cpu { kAny, kFirst, kLast } cpu = kAny;
  const Hog* neighbour = nullptr;

  /// A hog takes the last CPU. In a pipeline that has one, every thread is in one of these places.
  static Place beside(const Hog& hog) { return {kLast, &hog}; }
  static Place away_from_hog() { return {kFirst}; }
};

/// A named thread, which is joined when the result is destroyed.
[[nodiscard]] std::jthread spawn(const char* name, std::function<void()> body, Place place = {});

/// A named child process, which the destructor waits for. Make it before any thread.
class Process {
 public:
  Process(const char* name, const std::function<void()>& body, Place place = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

 private:
  pid_t pid_;
};

}  // namespace unseen
