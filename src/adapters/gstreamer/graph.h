// The adapter's record of each element and pad, and of what a pad is linked to.
#pragma once

#include <unordered_map>

#include "adapters/gstreamer/origin.h"

namespace weft::gstreamer {

/// A pad at which buffers leave an element.
class Outlet {
 public:
  /// Takes in a segment or caps.
  void notice(GstEvent* event, Ns now);
  Marks marks_of(GstBuffer* buffer, const void* item);
  /// Of its frame rate; 0 if it has none.
  Ns period() const { return period_; }
  bool is_timed();
  Cargo begin_frame(const Marks& marks, const Origin::Push& push);

 private:
  std::atomic<Ns> period_ = 0;
  std::mutex mutex_;
  GstSegment segment_{};
  Origin origin_;
};

/// One end of a link. Its element is null for a bin's pad, which only relays.
struct End {
  /// Only to compare, unless GStreamer has just passed it.
  GstPad* pad = nullptr;
  bool is_relay = false;
  std::shared_ptr<Element> element;
  /// Null for a sink pad.
  std::shared_ptr<Outlet> outlet;
  Settings settings;
};

struct Link {
  /// The pad that pushes or pulls, and its peer.
  End near;
  End far;
  Ns made = 0;
  /// What yields_frames has found.
  std::optional<bool> yields_frames;
};

/// Whether the buffers of a source pad are frames, and not bytes or packets that frames are later
/// taken from.
bool yields_frames(GstPad* pad, bool is_timed);

/// Null for a bin.
std::shared_ptr<Element> element_record(GstElement* element);
/// Null if it has none yet.
std::shared_ptr<Element> known_record(GstElement* element);

/// Makes each thread look at its links anew.
void forget_links();

/// The links that one thread uses. Looking one up takes no lock and no reference.
class Links {
 public:
  const std::shared_ptr<Link>& of(GstPad* pad, Ns now);

 private:
  uint64_t generation_ = 0;
  std::unordered_map<GstPad*, std::shared_ptr<Link>> links_;
};

}  // namespace weft::gstreamer
