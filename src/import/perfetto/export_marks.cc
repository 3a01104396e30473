#include "import/perfetto/export_marks.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "import/perfetto/tracks.h"
#include "trace/perfetto_marks.h"

namespace weft::pftrace {

void ExportMarks::read_snapshot(std::string_view message) {
  const WireField mark = find_field(message, varint(perfetto_marks::kOtherClockField));
  if (mark.tag == 0) return;
  ++exports_;
  has_other_clock_ = mark.value != 0;
  zero_ = std::min<Duration>(
      checked_ns(find_field(message, varint(perfetto_marks::kZeroField)).int64()), 0);
}

void ExportMarks::read_tracks(Tracks& tracks, Context& context) {
  if (!is_export()) return;
  const auto track_of = [&](uint64_t uuid) {
    const DescribedTrack& described = tracks.find(uuid);
    return described.identity.tid && described.thread ? context.builder.track_of(described.thread)
                                                      : described.track;
  };
  // In the order in which they were written.
  const std::map<uint64_t, std::string_view> descriptors(tracks.descriptors().begin(),
                                                         tracks.descriptors().end());
  for (const auto& [uuid, message] : descriptors) {
    own_export::MarkedTrack marked{track_of(uuid), tracks.find(uuid).process};
    for (const WireField field : Fields(message)) {
      if (field.tag == varint(perfetto_marks::kUtidField)) marked.utid = field.int64();
      if (field.tag == varint(perfetto_marks::kUpidField)) marked.upid = field.int64();
      if (field.tag == varint(perfetto_marks::kIsEngineField)) marked.is_engine = field.value != 0;
      if (field.tag == varint(perfetto_marks::kKernelOnlyField)) marked.is_kernel_only = true;
      if (field.tag == sized(perfetto_marks::kDeviceField)) {
        marked.device = context.builder.text(field.bytes());
      }
      if (field.tag == varint(perfetto_marks::kLaneOfField) && descriptors.contains(field.value)) {
        marked.lane_of = track_of(field.value);
      }
    }
    tracks_.push_back(marked);
  }
}

void ExportMarks::restore(TraceBuilder& builder, std::string_view file) const {
  for (MaybeInt& reading : builder.time_base().at_zero) {
    if (reading && limits::is_valid_time(*reading)) reading = *reading - zero_;
  }
  if (exports_ > 1) {
    builder.count("export_not_restored", exports_);
    builder.warn(to_utf8(file) +
                 " joins several of Weft's exports, so their frames and tasks stay "
                 "slices; name them as separate files");
    return;
  }
  builder.time_base()[SystemClock::kBoottime] = has_other_clock_.value_or(false) ? MaybeInt() : 0;
  own_export::restore(tracks_, builder);
}

}  // namespace weft::pftrace
