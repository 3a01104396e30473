// Follows frames through one element, and notices which it drops. Any thread may call it.
#pragma once

#include <map>

#include "adapters/gstreamer/traits.h"

namespace weft::gstreamer {

class Element {
 public:
  /// How a call that brought buffers has ended.
  struct Return {
    Ns time = 0;
    /// The element took them, and is not flushing or at its end.
    bool is_ok = false;
    /// It let go of them, and kept no copy.
    bool has_let_go = false;
  };

  struct Output {
    Cargo cargo;
    /// When the last of the inputs that it waited for came; 0 if it has none.
    Ns ready = 0;
  };

  Element(std::string name, Traits traits);

  const char* name() const { return name_.c_str(); }
  const Traits& traits() const { return traits_; }
  bool is_playing() const { return playing_since_ != 0; }
  /// 0 while it is not.
  Ns playing_since() const { return playing_since_; }
  bool has_had_frames() const { return has_had_frames_; }

  /// Of the frames that begin at one of its pads. The name is free again once the element stops.
  std::shared_ptr<Stream> stream_of(GstPad* pad, bool is_live);

  void receive(const void* pad, std::span<const Parcel> parcels, Ns now);
  void end_call(const void* pad, const Settings& settings, const Return& how);
  /// Takes an output's inputs from the backlog. With `may_guess`, one that matches none gets some.
  Output send(const Marks& output, bool may_guess, Ns now);

  /// Something has let go of `item` while the element was receiving another.
  void notice_release(const void* pad, const void* item);
  /// Drops the input with that timestamp, if there is one.
  void drop_late(Ns pts);
  /// Records that the element has dropped these frames.
  void drop(const Cargo& cargo, const char* reason) const;

  void flush(const void* pad);
  void remove_pad(const void* pad);
  /// It has passed on all that it is going to.
  void drain();
  void change_state(GstState from, GstState to, Ns now);

  /// The program has pulled `buffer`. Gives it, if this appsink had it.
  std::optional<Parcel> hand_out(const void* buffer, Ns now);

 private:
  void leave_out(const Cargo& cargo) const;
  void end_if_paused_long(const Input& input, Ns now) const;
  void check_for_wait(Backlog::Inlet& inlet, Ns now);
  void settle(Backlog::Inlet& inlet, const Settings& settings, const Return& how);
  void count_level();

  const std::string name_;
  const Traits traits_;
  std::atomic<Ns> playing_since_ = 0;
  std::atomic<bool> has_had_frames_ = false;

  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<Stream>> streams_;
  Backlog backlog_;
  /// Kept for its memory.
  Backlog::Taken taken_;
  /// The most that its frames have been allowed, so that all get one deadline.
  Allowance widest_;
  Ns longest_lag_ = 0;
  Ns last_received_ = 0;
  size_t most_buffers_ = 0;
  std::optional<size_t> level_;
};

}  // namespace weft::gstreamer
