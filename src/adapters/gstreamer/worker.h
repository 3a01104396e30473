// Follows the buffers on one thread, from the hooks that GStreamer calls there.
#pragma once

#include "adapters/gstreamer/call.h"
#include "adapters/gstreamer/scopes.h"

namespace weft::gstreamer {

/// What is pushed: one of the two.
struct Item {
  GstBuffer* buffer = nullptr;
  GstBufferList* list = nullptr;

  const void* address() const { return buffer != nullptr ? static_cast<void*>(buffer) : list; }
  unsigned size() const { return buffer != nullptr ? 1 : gst_buffer_list_length(list); }
  GstBuffer* operator[](unsigned i) const {
    return buffer != nullptr ? buffer : gst_buffer_list_get(list, i);
  }
};

class Worker {
 public:
  /// The calling thread's. It lasts until the thread ends.
  static Worker& get();
  /// Null if the thread has none yet.
  static Worker* find();

  /// `sees_chain` if begin_chain will be called once the pad's probes have run.
  void begin_push(GstPad* pad, Item item, bool sees_chain);
  void begin_chain(GstPad* pad, Item item);
  void end_push(GstFlowReturn result);
  void begin_pull(GstPad* pad);
  /// `buffer` is null if there is none.
  void end_pull(GstBuffer* buffer);
  void notice_event(GstPad* pad, GstEvent* event);

  void begin_wait();
  /// `target` is the moment that it waited for, or 0 if it was interrupted.
  void end_wait(Ns from, Ns target);

  /// `element` has reported that it dropped a buffer for being late, or has warned.
  void notice_qos(Element& element, Ns pts);
  void notice_warning(const Element& element);

  void notice_new_buffer(const void* buffer);
  void notice_reference(const void* object, int change);
  void notice_sample_of(const void* buffer);

  /// The next buffer to get a reference goes into a sample that has just been made.
  bool is_filling_sample = false;

 private:
  Call* innermost() { return depth_ != 0 ? &calls_[depth_ - 1] : nullptr; }
  Call& open_call(const std::shared_ptr<Link>& link, Ns now);
  void close_call(Ns now);

  void load(Call& call, Call* outer, Item item);
  Cargo cargo_from(Call& call, Call* own, const Marks& marks, Ns& ready);
  Cargo new_cargo(Link& link, End& source, const Marks& marks, const RunUp& run_up, Ns now);
  void enter(Call& call, Ns now);
  void add_own_work(const Element& element, const Cargo& cargo, Ns ready, Ns now);
  void add_later_work(Call& call, Ns now);

  Links links_;
  Scopes scopes_;
  /// Those beyond `depth_` are kept for their memory.
  std::deque<Call> calls_;
  size_t depth_ = 0;
  RunUp run_up_;
  bool has_pulled_ = false;
};

}  // namespace weft::gstreamer
