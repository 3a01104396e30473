// One push or pull that is under way on a thread, and what it means if it has reached a sink.
#pragma once

#include "adapters/gstreamer/graph.h"

namespace weft::gstreamer {

struct Call {
  /// Where it began, and the link into the element that it has reached. Bins' pads lie between.
  std::shared_ptr<Link> first;
  std::shared_ptr<Link> last;
  /// Null until it has reached one.
  Element* element = nullptr;
  int open_relays = 0;
  /// The pad's probes are running, and may yet replace or drop the buffer.
  bool is_in_probes = false;
  bool is_pull = false;
  Ns began = 0;

  std::vector<Parcel> parcels;
  /// That of all the parcels.
  Cargo cargo;
  /// What the element last pushed in this call, and when that returned.
  Cargo last_output;
  Ns resumed = 0;

  /// References to the buffer that the element has taken, less those that it has given up.
  int references = 0;
  bool has_made_buffer = false;
  bool has_let_go = false;

  /// When a sink had the buffer ready to show; 0 until then.
  Ns arrived = 0;
  /// The moment for which the element has waited for the clock; 0 if it has not.
  Ns target = 0;
  bool is_too_late = false;

  const Settings& settings() const { return last->far.settings; }

  /// Its element has waited for the clock from `from`, for the moment `until`.
  void notice_wait(Ns from, Ns until);
  /// It has returned from a sink.
  void deliver(bool is_ok, Ns now) const;
};

}  // namespace weft::gstreamer
