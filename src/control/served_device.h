#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "capture/capture.h"
#include "control/live_logs.h"
#include "control/trace_folder.h"

namespace weft::control {

enum class Step : uint8_t { kConfigure, kStart, kStop, kRead };

/// A config, as it came and as it was understood.
struct SessionConfig {
  std::string text;
  DeviceConfig devices{.logs_are_live = true};
};

/// One device of a server, and the thread that polls its capture. It has control of the device only
/// while a session or a follower needs that. Any thread may call it.
class ServedDevice {
 public:
  /// As in the protocol.
  enum class State : uint8_t { kUnconfigured, kConfigured, kRunning, kAwaitingRead, kStopped };

  struct Result {
    std::vector<std::string> paths;
    std::vector<std::string> warnings;
  };

  struct Status {
    State state{};
    /// Empty until it is configured.
    std::string sink;
    /// What has gone wrong in the session so far.
    std::vector<std::string> problems;
  };

  /// `name` gives what the device is called in traces.
  ServedDevice(uint32_t qid, DeviceAddress address, const std::string& output_folder,
               std::function<std::string()> name);
  ServedDevice(const ServedDevice&) = delete;
  ServedDevice& operator=(const ServedDevice&) = delete;
  /// Saves the trace of a session that is under way.
  ~ServedDevice();

  uint32_t qid() const { return qid_; }
  const DeviceAddress& address() const { return address_; }
  const TraceFolder& folder() const { return folder_; }
  Status status() const;

  /// Keeps other clients' steps out, from `check` to the end of `take`. The capture goes on.
  std::unique_lock<std::mutex> reserve() { return std::unique_lock(steps_); }
  /// Throws if `take` would be refused, and changes nothing.
  void check(Step step, const SessionConfig& config) const;
  Result take(Step step, const SessionConfig& config);

  /// The live logs, for as long as it lives.
  class Follower {
   public:
    explicit Follower(ServedDevice& device);
    Follower(const Follower&) = delete;
    Follower& operator=(const Follower&) = delete;
    ~Follower();

    uint32_t qid() const { return device_.qid_; }
    std::vector<LogLine> read();

   private:
    ServedDevice& device_;
    std::optional<LiveLogs> logs_;
  };

 private:
  DeviceLink::GateChooser gates() const;
  std::shared_ptr<DeviceLink> link();
  void poll_until_destroyed();
  void start();
  void save(std::unique_lock<std::mutex>& held, Result& result);
  void give_up(const std::exception& error);

  const uint32_t qid_;
  const DeviceAddress address_;
  const TraceFolder folder_;

  const std::function<std::string()> name_;

  std::mutex steps_;
  /// For all that follows.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool is_ending_ = false;
  State state_ = State::kUnconfigured;
  SessionConfig config_;
  std::weak_ptr<DeviceLink> link_;
  std::unique_ptr<Capture> capture_;
  std::string text_path_;
  std::vector<std::string> warnings_;
  std::string failure_;
  std::thread poller_;
};

}  // namespace weft::control
