// The graph as a table, for SQL.
#pragma once

#include "analysis/explain/options.h"
#include "trace/trace.h"

namespace weft::explain {

struct EdgeRow {
  Timestamp from_ts;
  ThreadId from_utid;
  TaskId from_task_id;
  Timestamp to_ts;
  ThreadId to_utid;
  TaskId to_task_id;
  FrameId frame_id;
  StringId kind;
  StringId rule;
  StringId evidence;
  Duration slack_ns = 0;
  Duration error_ns = 0;

  static constexpr auto fields() {
    return std::tuple{Field{"from_ts", &EdgeRow::from_ts},
                      Field{"from_utid", &EdgeRow::from_utid},
                      Field{"from_task_id", &EdgeRow::from_task_id},
                      Field{"to_ts", &EdgeRow::to_ts},
                      Field{"to_utid", &EdgeRow::to_utid},
                      Field{"to_task_id", &EdgeRow::to_task_id},
                      Field{"frame_id", &EdgeRow::frame_id},
                      Field{"kind", &EdgeRow::kind},
                      Field{"rule", &EdgeRow::rule},
                      Field{"evidence", &EdgeRow::evidence},
                      Field{"slack_ns", &EdgeRow::slack_ns, kDurationColumn},
                      Field{"error_ns", &EdgeRow::error_ns, kDurationColumn}};
  }
};

/// Its text is in its own `strings`, and all other ids are the trace's.
struct EdgeTable {
  StringPool strings;
  Table<EdgeRow> edges;
};

EdgeTable list_edges(const Trace& trace, const Options& options);

}  // namespace weft::explain
