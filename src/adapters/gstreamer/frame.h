// A frame lasts for as long as some buffer in the pipeline carries it.
#pragma once

#include <weft/weft.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace weft::gstreamer {

/// Nanoseconds: a length, a trace time or a buffer's timestamp.
using Ns = int64_t;
/// GST_CLOCK_TIME_NONE, as a timestamp.
constexpr Ns kNoTime = -1;
constexpr Ns kMillisecond = 1'000'000;

/// The category of all that the adapter records, but for waits.
constexpr const char* kCategory = "gstreamer";

inline Ns now_ns() { return static_cast<Ns>(weft_now_ns()); }

/// The frames that begin at one pad.
class Stream {
 public:
  /// Adds a number to the name if another stream of the process has it.
  Stream(const std::string& name, bool is_live);
  ~Stream();

  const std::string& name() const { return name_; }
  bool is_live() const { return is_live_; }

  /// The latest frame's; 0 for none.
  Ns deadline() const { return deadline_; }
  /// The latest deadline again if `wanted` differs only by jitter, so that frames share one.
  Ns settle_deadline(Ns wanted);

  /// Whether a sink shows the frames by the clock.
  std::atomic<bool> is_paced = false;
  /// How long after the time of their timestamps it does; see Frame::Start.
  std::atomic<Ns> latency = kNoTime;

 private:
  std::string name_;
  bool is_live_;
  std::atomic<Ns> deadline_ = 0;
};

/// A frame has reached the end of one branch.
struct Arrival {
  Ns time = 0;
  /// 0 if it was not due at any time.
  Ns due = 0;
  /// When the sink is to show it; 0 if the sink does not wait for the clock.
  Ns shown = 0;
};

class Frame {
 public:
  struct Start {
    uint64_t number = 0;
    Ns begin = 0;
    /// The trace time that its timestamp stands for; 0 if unknown.
    Ns stamped = 0;
  };

  Frame(std::shared_ptr<Stream> stream, Start start);
  ~Frame();

  weft_frame handle() const { return handle_; }
  Ns begin() const { return start_.begin; }

  /// A frame that reaches no sink ends when it was last seen.
  void see(Ns time) { last_seen_.store(time, std::memory_order_relaxed); }
  void arrive(const Arrival& arrival);
  /// When a sink that waits for the clock wanted it; 0 if none has.
  Ns due_by_clock() const;

  /// An element has left it out by design. That is a drop unless another branch delivers it.
  void leave_out(const char* element);
  /// It has waited for room in a queue. That is worth recording only if it is live.
  void notice_full(const char* queue) const;
  /// These two end it now, whatever still carries it.
  void drop(const char* element, const char* reason);
  void end();

  /// It goes on from an appsrc, which it can do only once for each.
  void pass_through(const void* app_source);
  bool has_passed_through(const void* app_source) const;
  bool has_passed_through_any() const;

 private:
  const std::shared_ptr<Stream> stream_;
  const Start start_;
  const weft_frame handle_;
  /// That of `weft record --deadline`, which only a sink that waits for the clock overrules.
  const bool has_users_deadline_;
  std::atomic<Ns> last_seen_;

  mutable std::mutex mutex_;
  std::optional<Arrival> arrival_;
  std::string left_out_by_;
  bool has_ended_ = false;
  std::vector<const void*> app_sources_;
};

}  // namespace weft::gstreamer
