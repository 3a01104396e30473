#include "import/xrt/reader.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "import/xrt/aie/graphs.h"
#include "import/xrt/aie/tiles.h"
#include "import/xrt/device.h"
#include "import/xrt/host_calls.h"
#include "import/xrt/iterations.h"
#include "import/xrt/kernels.h"
#include "import/xrt/profile_summary.h"
#include "import/xrt/repeats.h"
#include "import/xrt/run_files.h"
#include "import/xrt/sectioned_csv.h"
#include "import/xrt/transfers.h"

namespace weft::xrt {
namespace {

/// The host's events mostly name no device.
StringId sole_device(const Design& design, const ProfileSummary& summary, RunBuilder& run) {
  if (design.devices.size() == 1) return *design.devices.begin();
  const bool is_named = design.devices.empty() && summary.devices.size() == 1;
  return run.text(is_named ? *summary.devices.begin() : "device");
}

std::string why_no_events(const RunFiles& files, const Design& design,
                          const TraceBuilder& builder) {
  if (!design.untraced_units.empty()) {
    const size_t others = design.untraced_units.size() - 1;
    return fmt::format(
        "compute unit {}{} built without monitors (\"No Trace\"); link the design with "
        "v++ --profile.data or --profile.exec, or set host_trace in xrt.ini",
        builder[*design.untraced_units.begin()],
        others == 0 ? " was" : fmt::format(" and {} more were", others));
  }
  if (files.series.empty() && files.aie_packets.empty()) {
    return "timestamps only place the events of the aie_trace files; give the run's folder";
  }
  return "its files hold none";
}

void read(Reading& reading, TraceBuilder& builder) {
  const std::vector<std::string>& paths = reading.paths;
  RunBuilder run(builder);
  const RunFiles files = find_run_files(paths, run);
  const ProfileSummary summary =
      files.profile_summary ? read_profile_summary(*files.profile_summary) : ProfileSummary();
  if (!files.series.empty()) {
    run.process = builder.add(
        Process{.pid = files.pid ? *files.pid : MaybeInt(),
                .name = run.text(summary.application.empty() ? "XRT" : summary.application)});
  }

  Spans spans = read_sectioned_csv(files.series, run);
  if (spans.all.empty() && files.aie_packets.empty() && !builder.warnings().empty()) {
    throw Error(builder.warnings().front() + "; no sound event is left");
  }
  drop_repeats(spans.all, run);
  for (const std::string& kernel : summary.kernels) spans.design.kernels.insert(run.text(kernel));
  const StringId device = sole_device(spans.design, summary, run);

  const HostCalls calls(spans, run);
  add_device_activity(spans, run);
  add_transfers(spans, calls, device, run);
  add_kernel_launches(spans, calls, device, run);
  add_dependencies(spans, run);
  add_buffer_loss(spans, summary, device, run);
  aie::add_graph_runs(aie::add_tiles(files, run), calls, run);
  add_iterations_as_frames(run);

  run.report();
  if (builder.table<Slice>().empty() && builder.table<Instant>().empty()) {
    builder.warn(to_utf8(fmt::format("{}: the run has no events: {}", paths.front(),
                                     why_no_events(files, spans.design, builder))));
  }
}

/// The files of one folder are of one run, unless their pids differ.
bool recognises(Candidate& candidate) {
  const std::string& path = candidate.path;
  if (!is_run_or_part_of_one(path)) return false;
  const std::filesystem::path whole = std::filesystem::absolute(path);
  const bool is_folder = is_directory(whole);
  candidate.group = "XRT" + canonical(is_folder ? whole : whole.parent_path()).string();
  if (is_folder || kind_of_file(path) != FileKind::kSectionedCsv) return true;
  if (const auto pid = read_csv_header(path).pid) candidate.origin = std::to_string(*pid);
  return true;
}

}  // namespace

ImportFormat import_format() {
  return {.name = "XRT", .recognises = recognises, .read = read, .reads_folders = true};
}

}  // namespace weft::xrt
