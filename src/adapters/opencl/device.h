#pragma once

#include <weft/weft.h>

#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include "adapters/opencl/device_clock.h"
#include "adapters/opencl/driver.h"

namespace weft::opencl {

/// A whole device: its sub-devices share its name and clock. Thread-safe, and never destroyed.
class Device {
 public:
  static Device& of(cl_device_id device);
  Device(cl_device_id whole, const std::string& name);

  weft_device handle() const { return handle_; }
  DeviceClock& clock() { return clock_; }

 private:
  friend class Engine;
  size_t take_engine_number();
  void free_engine_number(size_t number);

  weft_device handle_;
  DeviceClock clock_;
  std::mutex mutex_;
  std::vector<bool> engine_taken_;
};

/// The track of one command queue: OpenCL does not tell which part of a device ran a command.
/// It takes the lowest free number, so queues that come and go share a few tracks.
class Engine {
 public:
  explicit Engine(Device& device);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { device_.free_engine_number(number_); }

  Device& device() const { return device_; }
  weft_engine handle() const { return handle_; }

 private:
  Device& device_;
  size_t number_;
  weft_engine handle_;
};

}  // namespace weft::opencl
