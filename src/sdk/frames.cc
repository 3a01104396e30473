#include <weft/weft.h>

#include "sdk/catalogue.h"
#include "sdk/process.h"
#include "sdk/writer.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

/// In a frame's id, so that whichever thread or process ends it knows whether to record that.
constexpr uint64_t kBeginRecorded = 1;

weft_frame frame_of(uint64_t id, bool recorded, weft_stream stream, uint64_t begin_ns) {
  return {recorded ? id : id & ~kBeginRecorded,
          stream.deadline_ns_ == 0 ? 0 : begin_ns + stream.deadline_ns_};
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
  const uint64_t id = unique_id() | kBeginRecorded;
  const bool recorded =
      write_event(RecordType::kFrameBegin, 0, {id, stream.id, number, stream.deadline_ns_});
  return frame_of(id, recorded, stream, stream.deadline_ns_ == 0 ? 0 : weft_now_ns());
}

weft_frame weft_frame_begin_at(weft_stream stream, uint64_t number, uint64_t time_ns) {
  if (stream.id == 0) return {};
  const uint64_t id = unique_id() | kBeginRecorded;
  const bool recorded = write_event(RecordType::kFrameBeginAt, 0,
                                    {id, stream.id, number, stream.deadline_ns_, time_ns});
  return frame_of(id, recorded, stream, time_ns);
}

void weft_frame_end(weft_frame frame) {
  if ((frame.id & kBeginRecorded) != 0) write_event(RecordType::kFrameEnd, 0, {frame.id});
}

void weft_frame_drop(weft_frame frame) {
  if ((frame.id & kBeginRecorded) != 0) write_event(RecordType::kFrameDrop, 0, {frame.id});
}

weft_scope weft_frame_scope_begin(weft_frame frame) {
  return begin_scope_for(RecordType::kFrameScope, frame.id);
}
