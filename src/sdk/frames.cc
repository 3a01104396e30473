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

uint64_t new_frame_id(weft_stream stream, uint64_t number) {
  const uint64_t id = unique_id() | kBeginRecorded;
  const Buffer* buffer = joined_buffer();
  if (buffer == nullptr) return id;
  watch_frame_begin(*buffer, id, number);
  if (stream.deadline_ns_ != 0 && is_ordered(*buffer, kTriggerOnMiss)) {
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

void trigger_if_late(const Buffer& buffer, weft_frame frame) {
  const uint64_t now_ns = weft_now_ns();
  const bool missed = now_ns > frame.due_ns_;
  const bool further = exchange(last_frame_missed, missed);
  const Control& control = buffer.control();
  const uint32_t unread =
      load<kRelaxed>(control.requests_made) - load<kRelaxed>(control.requests_taken);
  // A run of misses leaves room in the queue for other requests.
  if (!missed || (further && unread >= kRequests / 2)) return;
  const Begun& begun = begun_of(frame.id);
  Request request{.kind = further ? Request::kFurtherMiss : Request::kMiss,
                  .time_ns = now_ns,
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

void end_frame(RecordType type, weft_frame frame) {
  const Buffer* buffer = frame.id != 0 ? joined_buffer() : nullptr;
  if (buffer == nullptr) return;
  if ((frame.id & kBeginRecorded) != 0 && write_event(type, 0, {frame.id}) &&
      type == RecordType::kFrameEnd && frame.due_ns_ != 0 && is_ordered(*buffer, kTriggerOnMiss)) {
    trigger_if_late(*buffer, frame);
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

void weft_frame_end(weft_frame frame) { end_frame(RecordType::kFrameEnd, frame); }

void weft_frame_drop(weft_frame frame) { end_frame(RecordType::kFrameDrop, frame); }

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
