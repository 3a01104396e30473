#include "control/served_device.h"

#include <fmt/core.h>

#include "control/refusal.h"
#include "export/text/writer.h"
#include "import/load.h"

namespace weft::control {
namespace {

constexpr size_t kMostWarnings = 100;
/// The text is made from the whole trace in memory, which takes about 130 bytes an event.
constexpr uint64_t kMostEventsAsText = 10'000'000;
/// So that a client gets the lock.
constexpr Duration kShortestPause = 100 * kMicrosecond;

}  // namespace

ServedDevice::ServedDevice(uint32_t qid, DeviceAddress address, const std::string& output_folder,
                           std::function<std::string()> name)
    : qid_(qid),
      address_(std::move(address)),
      folder_(output_folder, qid),
      name_(std::move(name)),
      poller_([this] { poll_until_destroyed(); }) {}

ServedDevice::~ServedDevice() {
  {
    const std::lock_guard held(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  poller_.join();
  try {
    Result result;
    std::unique_lock held(mutex_);
    if (capture_) save(held, result);
    for (const std::string& path : result.paths) warn("wrote " + path);
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

void ServedDevice::poll_until_destroyed() {
  for (std::unique_lock held(mutex_); !is_ending_;) {
    if (state_ != State::kRunning || !capture_) {
      changed_.wait(held);
      continue;
    }
    try {
      changed_.wait_for(held, std::chrono::nanoseconds(std::max(capture_->poll(), kShortestPause)));
    } catch (const std::exception& error) {
      give_up(error);
      warn(fmt::format("QID {}: {}", qid_, failure_));
    }
  }
}

void ServedDevice::give_up(const std::exception& error) {
  failure_ = error.what() + capture_->abandon();
  capture_.reset();
}

DeviceLink::GateChooser ServedDevice::gates() const {
  return [config = config_.devices](const device::Catalogue& device, const device::Core& core) {
    format::Announcement no_rules{};
    return choose_gates(device, core, config, no_rules);
  };
}

std::shared_ptr<DeviceLink> ServedDevice::link() {
  auto link = link_.lock();
  if (link) return link;
  DeviceAddress named = address_;
  named.name = name_();
  link_ = link = std::make_shared<DeviceLink>(named, gates());
  return link;
}

ServedDevice::Status ServedDevice::status() const {
  const std::lock_guard held(mutex_);
  Status status{state_, config_.devices.sink ? config_.devices.sink->text() : "", warnings_};
  if (!failure_.empty()) status.problems.push_back(failure_);
  return status;
}

void ServedDevice::check(Step step, const SessionConfig& config) const {
  const std::lock_guard held(mutex_);
  const auto refuse = [&](std::string_view why, std::string_view first) {
    throw OutOfOrder(fmt::format("QID {} {}; {} must come first", qid_, why, first));
  };
  if (step != Step::kConfigure && state_ == State::kUnconfigured)
    refuse("is not configured", "configure");
  if (step != Step::kStop && state_ == State::kRunning) refuse("is running", "stop");
  if (step == Step::kStop && state_ != State::kRunning) refuse("is not running", "start");
  if (step == Step::kRead && state_ == State::kConfigured) refuse("has not run", "start and stop");

  if (step == Step::kConfigure) check_device_config(look_at_device(address_), config.devices);
  if (step == Step::kStart && link_.expired())
    device::MappedMemory(address_.path, address_.offset, address_.size,
                         device::MappedMemory::kControl);
}

ServedDevice::Result ServedDevice::take(Step step, const SessionConfig& config) {
  std::unique_lock held(mutex_);
  Result result;
  if (step != Step::kConfigure && !config.text.empty() && config.text != config_.text)
    result.warnings.emplace_back("this config is not the one in force; configure would apply it");
  if (state_ == State::kAwaitingRead) {
    if (step != Step::kRead)
      result.warnings.emplace_back("the last trace had not been read, and now is");
    save(held, result);
  }

  if (step == Step::kConfigure) {
    warnings_ = check_device_config(look_at_device(address_), config.devices);
    config_ = config;
    state_ = State::kConfigured;
    if (const auto link = link_.lock()) {
      link->set_gates(gates());
      link->await_cores();
    }
  } else if (step == Step::kStart) {
    start();
  } else if (step == Step::kStop && !capture_) {
    state_ = State::kStopped;
    throw Error(std::exchange(failure_, ""));
  } else if (step == Step::kStop && config_.devices.sink->needs_read()) {
    capture_->stop();
    state_ = State::kAwaitingRead;
  } else if (step == Step::kStop) {
    save(held, result);
  }
  std::ranges::move(std::exchange(warnings_, {}), std::back_inserter(result.warnings));
  return result;
}

void ServedDevice::start() {
  text_path_ = folder_.new_path(*config_.devices.sink);
  const CaptureConfig config{
      .output = text_path_ + ".bin", .system = SystemSources::none(), .devices = config_.devices};
  const auto tell = [this](const std::string& line) {
    warn(fmt::format("QID {}: {}", qid_, line));
    if (warnings_.size() < kMostWarnings) warnings_.push_back(line);
  };
  capture_ = std::make_unique<Capture>(config,
                                       CapturePlan{.subject = CapturePlan::kDevices,
                                                   .recording_path = config.output,
                                                   .tell = tell,
                                                   .devices = {link()}},
                                       Ledger::create());
  failure_.clear();
  state_ = State::kRunning;
  changed_.notify_all();
}

void ServedDevice::save(std::unique_lock<std::mutex>& held, Result& result) {
  state_ = State::kStopped;
  try {
    capture_->finish();
    capture_->files().output().commit();
  } catch (const std::exception& error) {
    give_up(error);
    throw Error(std::exchange(failure_, ""));
  }
  std::ranges::move(describe_problems(capture_->report(), capture_->config()),
                    std::back_inserter(warnings_));
  const std::string binary_path = capture_->config().output;
  const uint64_t events = capture_->report().events;
  capture_.reset();

  result.paths.push_back(binary_path);
  held.unlock();
  try {
    if (events > kMostEventsAsText)
      throw Error(fmt::format("the trace has over {} events", format_count(kMostEventsAsText)));
    OutputFile output(text_path_);
    text::write_trace(load_trace({&binary_path, 1}), output.file());
    output.commit();
    result.paths.push_back(text_path_);
  } catch (const std::exception& error) {
    result.warnings.push_back(fmt::format("{}, so there is only the .bin", error.what()));
  }
  held.lock();
}

ServedDevice::Follower::Follower(ServedDevice& device) : device_(device) {
  const std::lock_guard held(device_.mutex_);
  const auto link = device_.link();
  if (!device_.capture_) link->set_gates(device_.gates());
  logs_.emplace(link);
  if (!device_.capture_) link->await_cores();
}

ServedDevice::Follower::~Follower() {
  const std::lock_guard held(device_.mutex_);
  logs_.reset();
}

std::vector<LogLine> ServedDevice::Follower::read() {
  const std::lock_guard held(device_.mutex_);
  return logs_->read();
}

}  // namespace weft::control
