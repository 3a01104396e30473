#include "adapters/gstreamer/scopes.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace weft::gstreamer {
namespace {

/// Enough for a batch of cameras. Of more frames, the newest get scopes.
constexpr size_t kMostFrameScopes = 32;
constexpr const char* kClockWait = "wait for the clock";

}  // namespace

void Scopes::end_slice() {
  if (std::exchange(element_, nullptr) != nullptr) weft_scope_end(slice_);
}

void Scopes::show(const Cargo& cargo, const char* element) {
  end_slice();
  if (cargo.list.get() != frames_) {
    for (; !frame_scopes_.empty(); frame_scopes_.pop_back()) weft_scope_end(frame_scopes_.back());
    frames_ = cargo.list.get();
    const auto frames = cargo.frames();
    for (const auto& frame : frames.last(std::min(frames.size(), kMostFrameScopes)))
      frame_scopes_.push_back(weft_frame_scope_begin(frame->handle()));
  }
  element_ = element;
  if (element != nullptr) slice_ = WEFT_BEGIN_DYNAMIC(kCategory, element);
}

void Scopes::keep_showing(const Cargo& cargo, const char* element) {
  if (cargo.list.get() != frames_ || element != element_) show(cargo, element);
}

void Scopes::show_wait() {
  show({}, nullptr);
  element_ = kClockWait;
  slice_ = WEFT_BEGIN("clock", kClockWait);
}

bool Scopes::is_waiting() const { return element_ == kClockWait; }

void Scopes::add_past(const Cargo& cargo, const char* element, Ns begin, Ns end) {
  if (end <= begin) return;
  if (tid_ == 0) tid_ = static_cast<uint32_t>(syscall(SYS_gettid));
  const weft_frame frame = cargo ? cargo.frames().back()->handle() : weft_frame{};
  WEFT_THREAD_SLICE_AT(tid_, frame, weft_clock_host(), begin, end, kCategory, element);
}

}  // namespace weft::gstreamer
