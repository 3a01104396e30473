#include "import/tiovx/reader.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "import/common/input.h"
#include "import/tiovx/exports.h"
#include "import/tiovx/gaps.h"
#include "import/tiovx/name_table.h"
#include "import/tiovx/recordings.h"
#include "import/tiovx/rows.h"
#include "import/tiovx/spans.h"

namespace weft::tiovx {
namespace {

bool recognises(Candidate& candidate) {
  constexpr size_t kDamagedEntriesAllowed = 8;
  if (!begins_with_name_table(candidate.content->peek(kNameTableBytes), kDamagedEntriesAllowed))
    return false;
  candidate.group = "TIOVX";
  return true;
}

std::vector<EventLog> read_all_exports(std::span<const std::string> paths, TraceBuilder& builder,
                                       Faults& faults) {
  std::vector<EventLog> exports;
  for (size_t file = 0; file < paths.size(); ++file) {
    Input input(paths[file]);
    std::ranges::move(read_exports(input.peek(SIZE_MAX), file, faults),
                      std::back_inserter(exports));
    Repairs(input, builder).report();  // for compressed data that broke off
  }
  return exports;
}

int64_t count_out_of_order(std::span<const Record> records) {
  int64_t count = 0;
  for (size_t i = 1; i < records.size(); ++i) count += records[i].ts < records[i - 1].ts;
  return count;
}

void read(Reading& reading, TraceBuilder& builder) {
  const std::vector<std::string>& paths = reading.paths;
  Faults faults(paths, builder);
  Labels labels(builder);
  const std::vector<EventLog> logs = join_exports(read_all_exports(paths, builder, faults), faults);
  for (const EventLog& log : logs) {
    const Coverage coverage = find_coverage(log, faults);
    for (const Gap& gap : coverage.gaps) {
      builder.add(Loss{.ts = gap.ts, .dur = gap.end - gap.ts, .reason = gap.reason});
    }
    add_rows(pair_records(log, coverage, faults), log, labels, builder);
    builder.count("tiovx_record_out_of_order", count_out_of_order(log.records));
  }
  faults.report(!logs.empty());

  if (logs.empty()) {
    builder.warn(to_utf8(paths.front()) +
                 " has no events; call tivxLogRtTraceEnable before the graph runs, and "
                 "mind that each export empties the queue");
  }
}

}  // namespace

ImportFormat import_format() { return {"TIOVX", recognises, read}; }

}  // namespace weft::tiovx
