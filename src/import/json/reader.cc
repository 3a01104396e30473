#include "import/json/reader.h"

#include "import/common/input.h"
#include "import/common/repairs.h"
#include "import/json/document.h"
#include "import/json/event_rows.h"
#include "import/json/facts.h"
#include "import/json/producers/producer.h"

namespace weft::json {
namespace {

bool recognises(Candidate& candidate) {
  Input input(candidate.path);
  input.decode_text();
  return is_trace_document(input);
}

void read_rows(Input& input, Recording& recording) {
  EventRows rows(recording);
  read_document(input, recording.repairs,
                {.on_events = [&](std::span<const Event> events) { rows.add(events); },
                 .on_member = [&](std::string_view key, std::span<const Leaf> leaves,
                                  uint64_t offset) { add_facts(key, leaves, offset, recording); }});
  rows.finish();
}

const Producer* producer_of(const Recording& recording) {
  for (const Producer* producer : {&kKineto, &kOnnxRuntime, &kQaicOpstats, &kXla}) {
    if (producer->wrote(recording)) return producer;
  }
  return nullptr;
}

void read(Reading& reading, TraceBuilder& builder) {
  Input input(reading.paths.front());
  input.decode_text();
  Repairs repairs(input, builder);
  Recording recording{builder, repairs};
  read_rows(input, recording);
  if (builder.table<Slice>().empty() && builder.table<Instant>().empty() &&
      builder.table<Counter>().empty()) {
    repairs.fail_on_any();
  }

  const Producer* producer = producer_of(recording);
  if (producer != nullptr) producer->arrange(recording);
  const std::vector<TrackId> settled = recording.tracks.settle();
  join_flow_events(std::move(recording.flows), settled, builder);
  if (producer != nullptr) {
    builder.order_rows();
    producer->rebuild(recording);
    recording.add_runs();
  }
  repairs.report();
}

}  // namespace

ImportFormat import_format() { return {"Chrome JSON", recognises, read}; }

}  // namespace weft::json
