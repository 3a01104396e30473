#include "adapters/opencl/device.h"

#include <unistd.h>

#include <algorithm>
#include <map>

namespace weft::opencl {
namespace {

struct KnownDevices {
  std::mutex mutex;
  std::map<cl_device_id, std::unique_ptr<Device>> by_id;
};

// Equal names would join the clocks and queues of different processes.
std::string of_this_process(const std::string& name) {
  return name + " (pid " + std::to_string(getpid()) + ")";
}

cl_device_id whole_device(cl_device_id device) {
  const auto parent = info<cl_device_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE);
  return parent != nullptr ? whole_device(parent) : device;
}

// A second card of the same model is "name #2", in every process.
std::string distinct_name(cl_device_id device) {
  const auto name_of = [](cl_device_id id) {
    return text_info(driver.clGetDeviceInfo, id, CL_DEVICE_NAME);
  };
  const auto platform = info<cl_platform_id>(driver.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  cl_uint count = 0;
  driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  std::vector<cl_device_id> all(count);
  driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, all.data(), nullptr);

  const std::string name = name_of(device);
  const auto earlier = std::count_if(all.begin(), std::ranges::find(all, device),
                                     [&](cl_device_id other) { return name_of(other) == name; });
  return earlier == 0 ? name : name + " #" + std::to_string(earlier + 1);
}

}  // namespace

Device& Device::of(cl_device_id device) {
  cl_device_id whole = whole_device(device);
  auto& known = lasting<KnownDevices>();
  std::unique_lock lock(known.mutex);
  if (!known.by_id.contains(whole)) {
    lock.unlock();
    auto fresh = std::make_unique<Device>(whole, distinct_name(whole));
    lock.lock();
    known.by_id.try_emplace(whole, std::move(fresh));
  }
  return *known.by_id.at(whole);
}

Device::Device(cl_device_id whole, const std::string& name)
    : handle_(weft_device_open(name.c_str())), clock_(whole, of_this_process(name)) {}

size_t Device::take_engine_number() {
  const std::lock_guard lock(mutex_);
  const size_t number =
      std::find(engine_taken_.begin(), engine_taken_.end(), false) - engine_taken_.begin();
  if (number == engine_taken_.size()) engine_taken_.push_back(false);
  engine_taken_[number] = true;
  return number;
}

void Device::free_engine_number(size_t number) {
  const std::lock_guard lock(mutex_);
  engine_taken_[number] = false;
}

Engine::Engine(Device& device)
    : device_(device),
      number_(device.take_engine_number()),
      handle_(weft_engine_open(device.handle(),
                               of_this_process("queue " + std::to_string(number_)).c_str())) {}

}  // namespace weft::opencl
