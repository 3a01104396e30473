// Follows frames out of an appsink, through the program, and into an appsrc.
#pragma once

#include "adapters/gstreamer/element.h"

namespace weft::gstreamer {

class Bridge {
 public:
  /// The process's.
  static Bridge& get();

  /// An appsink or appsrc has started, or is done.
  void add(const std::shared_ptr<Element>& element);
  void remove(const Element& element);

  /// `thread` has put a buffer into a sample, which is how an appsink hands one out. `receiver` is
  /// the element whose call the thread is in. Returns the frames, unless that element is the sink.
  Cargo notice_pull(const void* thread, const void* buffer, const Element* receiver);
  /// A thread that has pulled has made a buffer.
  void notice_buffer(const void* thread, const void* buffer);
  /// The frames that an appsrc's buffer was made from, if any.
  Cargo claim(const Element& source, const Marks& marks);

 private:
  /// A buffer that the program has pulled, and may yet push.
  struct Loan : Parcel {
    Ns since = 0;
    /// The thread that pulled it, until that pulls another.
    const void* thread = nullptr;
    /// The last buffer that the thread made meanwhile.
    const void* made = nullptr;
  };

  void lend(const void* thread, const Parcel& parcel, Ns now);

  std::mutex mutex_;
  std::vector<std::shared_ptr<Element>> sinks_;
  std::vector<const Element*> sources_;
  std::deque<Loan> loans_;
  Ns last_claim_ = 0;
};

}  // namespace weft::gstreamer
