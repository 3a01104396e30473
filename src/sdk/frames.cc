#include <weft/weft.h>

#include "sdk/catalogue.h"
#include "sdk/process.h"
#include "sdk/requests.h"
#include "sdk/watch.h"
#include "sdk/writer.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

/// In a frame's id, so that whichever thread or process ends it knows whether to record that.
constexpr uint64_t kBeginRecorded = 1;

/// What a handle has no room for, and a miss should tell. A later frame may take its place.
struct Begun {
  uint64_t id;
  uint64_t number;
  uint64_t time_ns;
};

Begun begun_frames[1024];
bool last_frame_missed;

Begun& begun_of(uint64_t id) { return begun_frames[id / 2 % 1024]; }

void tell_of_frames(Control& control, FramesSeen seen) {
  if ((load<kRelaxed>(control.frames_seen) & seen) == 0)
    __atomic_or_fetch(&control.frames_seen, seen, kRelaxed);
}

/// A stream with no deadline of its own gets the recorder's.
uint64_t new_frame_id(weft_stream& stream, uint64_t number) {
  const uint64_t id = unique_id() | kBeginRecorded;
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr) return id;
  watch_frame_begin(*buffer, id, number);
  Control& control = buffer->control();
  if (stream.deadline_ns_ == 0) stream.deadline_ns_ = control.orders.default_deadline_ns();
  if (!is_ordered(*buffer, kTriggerOnMiss)) return id;

  tell_of_frames(control, kSomeFrame);
  if (stream.deadline_ns_ != 0) {
    tell_of_frames(control, kSomeDeadline);
    Begun& begun = begun_of(id);
    store<kRelaxed>(begun.id, id);
    store<kRelease>(begun.number, number);
    store<kRelease>(begun.time_ns, weft_now_ns());
  }
  return id;
}

weft_frame frame_of(uint64_t id, bool recorded, weft_stream stream, uint64_t begin_ns) {
  return {recorded ? id : id & ~kBeginRecorded,
          stream.deadline_ns_ == 0 ? 0 : begin_ns + stream.deadline_ns_};
}

void trigger_if_late(const Buffer& buffer, weft_frame frame, uint64_t end_ns) {
  const bool missed = end_ns > frame.due_ns_;
  const bool further = exchange(last_frame_missed, missed);
  Control& control = buffer.control();
  tell_of_frames(control, kSomeDeadline);
  const uint32_t unread =
      load<kRelaxed>(control.requests_made) - load<kRelaxed>(control.requests_taken);
  // A run of misses leaves room in the queue for other requests.
  if (!missed || (further && unread >= kRequests / 2)) return;
  const Begun& begun = begun_of(frame.id);
  Request request{.kind = further ? Request::kFurtherMiss : Request::kMiss,
                  .time_ns = end_ns,
                  .begun_ns = load<kAcquire>(begun.time_ns),
                  .due_ns = frame.due_ns_,
                  .frame = load<kAcquire>(begun.number)};
  if (load<kRelaxed>(begun.id) != frame.id) {
    request.begun_ns = frame.due_ns_;
    request.frame = Request::kUnknownFrame;
  }
  if (further) {
    post_request(buffer, request);
  } else {
    post_trigger(buffer, request);
  }
}

/// `write` records the end. It was at `end_ns`, or with 0, is now.
template <typename Write>
void end_frame(weft_frame frame, uint64_t end_ns, Write write) {
  const Buffer* buffer = frame.id != 0 ? joined_buffer() : nullptr;
  if (buffer == nullptr) return;
  if ((frame.id & kBeginRecorded) != 0 && write() && frame.due_ns_ != 0 &&
      is_ordered(*buffer, kTriggerOnMiss)) {
    trigger_if_late(*buffer, frame, end_ns != 0 ? end_ns : weft_now_ns());
  }
  watch_frame_end(*buffer, frame.id | kBeginRecorded);
}

}  // namespace

weft_stream weft_stream_open(const char* name, uint64_t deadline_ns) {
  if (name == nullptr) return {};
  const weft_stream stream{name_id(name), deadline_ns};
  Draft note(RecordType::kStreamName);
  note.payload().word(stream.id).text(name);
  declare(note, Share::kHandle);
  return stream;
}

weft_frame weft_frame_begin(weft_stream stream, uint64_t number) {
  if (stream.id == 0) return {};
  const uint64_t id = new_frame_id(stream, number);
  const bool recorded =
      write_event(RecordType::kFrameBegin, 0, {id, stream.id, number, stream.deadline_ns_});
  return frame_of(id, recorded, stream, stream.deadline_ns_ == 0 ? 0 : weft_now_ns());
}

weft_frame weft_frame_begin_at(weft_stream stream, uint64_t number, uint64_t time_ns) {
  if (stream.id == 0) return {};
  const uint64_t id = new_frame_id(stream, number);
  const bool recorded = write_event(RecordType::kFrameBeginAt, 0,
                                    {id, stream.id, number, stream.deadline_ns_, time_ns});
  return frame_of(id, recorded, stream, time_ns);
}

void weft_frame_end(weft_frame frame) {
  end_frame(frame, 0, [&] { return write_event(RecordType::kFrameEnd, 0, {frame.id}); });
}

void weft_frame_end_at(weft_frame frame, uint64_t time_ns, uint64_t due_ns) {
  if (due_ns != 0) frame.due_ns_ = due_ns;
  end_frame(frame, time_ns,
            [&] { return write_event(RecordType::kFrameEnd, 0, {frame.id, time_ns, due_ns}); });
}

void weft_frame_drop(weft_frame frame) {
  // A frame that is given up misses no deadline.
  end_frame({frame.id, 0}, 0, [&] { return write_event(RecordType::kFrameDrop, 0, {frame.id}); });
}

weft_scope weft_frame_scope_begin(weft_frame frame) {
  return begin_scope_for(RecordType::kFrameScope, frame.id);
}

weft_frame weft_frame_current() {
  if (writer.chunk == nullptr || writer.enter() == kBusy) return {};
  const OpenScope* scope = writer.innermost;
  while (scope != writer.scopes_end() &&
         Head::unpack(scope->head).type != RecordType::kFrameScope) {
    ++scope;
  }
  const weft_frame frame{scope != writer.scopes_end() ? scope->subject : 0, 0};
  writer.leave();
  return frame;
}
