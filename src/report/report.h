// The HTML report: web/'s program, and one or two runs for it to show. docs/report.md describes it.
//
//   report                 fits the runs into the page's size
//   run                    one trace as the page's model; web/src/data/model.ts is its other half
//   verdict, frames        what explain found
//   rows, spans, samples   the timeline; `detail` says where it is in full
//   series, statistics     durations by name
//   columns, page          the bytes
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/options.h"

namespace weft {
class File;
struct Trace;
namespace diff {
struct Diff;
}
}  // namespace weft

namespace weft::report {

struct Options {
  explain::Options frames;
  /// Longer runs are counted. Without one, the frames' deadline, or else a 30th of a second.
  std::optional<Duration> threshold;
  /// Fits in a mail of 25 MB.
  uint64_t most_bytes = 23 * kMiB;
};

struct Subject {
  const Trace& trace;
  std::string title;
};

/// These return what the user should know of the page, one sentence each.
std::vector<std::string> write_report(const Subject& run, const Options& options, const File& file);
std::vector<std::string> write_comparison(const Subject& old_run, const Subject& new_run,
                                          const diff::Diff& diff, const File& file);

}  // namespace weft::report
