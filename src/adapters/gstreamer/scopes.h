// What one thread has open in the trace. Elements call each other, but their slices do not nest:
// each ends when its element pushes, so its length is the element's own time.
#pragma once

#include "adapters/gstreamer/parcel.h"

namespace weft::gstreamer {

class Scopes {
 public:
  /// From now on the thread works for those frames, in that element. Either may be none.
  void show(const Cargo& cargo, const char* element);
  /// The same, but the element's slice goes on if it is open.
  void keep_showing(const Cargo& cargo, const char* element);
  /// From now on it waits for the clock, which is no frame's work.
  void show_wait();
  bool is_waiting() const;
  void end_slice();

  /// Adds a slice for work whose begin no hook reports.
  void add_past(const Cargo& cargo, const char* element, Ns begin, Ns end);

 private:
  /// Only to compare. Whoever shows them holds them until something else is shown.
  const FrameList* frames_ = nullptr;
  const char* element_ = nullptr;
  weft_scope slice_{};
  std::vector<weft_scope> frame_scopes_;
  uint32_t tid_ = 0;
};

}  // namespace weft::gstreamer
