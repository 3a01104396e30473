// Perfetto's protobuf format. docs/perfetto.md says what each table becomes.
//
//   writer                             merges the sources in order of time, and has the packets
//   compressed slices, tasks, frames, ...         the sources: turn tables into events layout a row
//   of the UI for each process, thread and track timeline                           keeps
//   overlapping events apart track_events, packets, proto       the bytes
#pragma once

#include "base/file.h"
#include "trace/diagnosis.h"
#include "trace/trace.h"

namespace weft::perfetto {

void write_trace(const Trace& trace, const Diagnosis& diagnosis, const File& file);

}  // namespace weft::perfetto
