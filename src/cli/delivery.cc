#include "cli/delivery.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/explain/diagnose.h"
#include "base/error.h"
#include "base/text.h"
#include "import/load.h"

namespace weft {

namespace {

namespace fs = std::filesystem;

std::string describe_contents(const CaptureReport& report) {
  return fmt::format("{}{}{} in {}{}", report.parts.written != 0 ? "the last part of " : "",
                     format_count(report.events, "event"),
                     report.system_events != 0 ? fmt::format(", and {} of the system,",
                                                             format_count(report.system_events))
                                               : "",
                     format_duration(report.duration), report.lost_nothing() ? ", none lost" : "");
}

}  // namespace

Delivery::Delivery(const CaptureConfig& config)
    : config_(config), format_(choose_format()), recording_path_(config.output) {
  // If this fails, so does the file, with a message.
  std::error_code ignored;
  if (config.make_output_folder)
    fs::create_directories(fs::path(config.output).parent_path(), ignored);
  if (format_ == nullptr) return;
  if (config.text_log && config.output.empty()) {
    terminal_ = File(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "the terminal");
  } else if (output_ = std::make_unique<OutputFile>(config.output); output_->is_regular()) {
    output_.reset();
    recording_path_ += ".weft";
    return;
  }
  recording_path_ = fs::temp_directory_path() / fmt::format("weft-{}.weft", getpid());
}

bool Delivery::would_replace_a_file() const {
  std::error_code missing;
  return fs::is_regular_file(config_.output, missing) && !fs::is_empty(config_.output, missing);
}

const ExportFormat* Delivery::choose_format() const {
  if (config_.text_log) return find_export_format(".txt");
  const std::string extension = to_lower(fs::path(config_.output).extension().string());
  const ExportFormat* format = find_export_format(config_.output);
  if (format != nullptr || extension == ".weft") return format;
  if (config_.perfetto_output) return find_export_format(".pftrace");
  // Without an extension, it may be a device; but "-o app" must not replace the program.
  if (extension.empty() && config_.output != "-" && !would_replace_a_file()) return nullptr;
  throw UsageError(
      fmt::format("{} names no format; use .weft, {}", config_.output, export_extensions()));
}

std::optional<Duration> Delivery::convert(Capture& capture) {
  const std::string& recording = capture.output().partial_path();
  Trace trace = load_trace({&recording, 1});
  if (terminal_.descriptor() >= 0) {
    format_->write(trace, terminal_);
    return std::nullopt;
  }
  const auto diagnose = [&] { return explain::diagnose_frames(trace); };
  if (!output_) {
    output_ = std::make_unique<OutputFile>(config_.output);
    capture.ledger().note(Ledger::kScrap, fs::absolute(output_->partial_path()));
  }
  format_->write(trace, output_->file(), diagnose);

  // The other format may take more room than ours did. The tries converge on what fits.
  std::optional<Duration> kept;
  const uint64_t cap = config_.size_cap.value_or(UINT64_MAX);
  for (int attempt = 0; attempt < 16 && output_->file().size() > cap; ++attempt) {
    const double share =
        0.9 * static_cast<double>(cap) / static_cast<double>(output_->file().size());
    const Timestamp busy_from =
        trace.slices.empty() ? trace.origin
                             : std::clamp(trace.slices[SliceId(0)].ts, trace.origin, trace.end);
    kept = busy_from - trace.origin +
           static_cast<Duration>(static_cast<double>(trace.end - busy_from) * share);
    trace = load_trace({&recording, 1}, {.to = kept});
    trace.losses.add(
        {.source = trace.strings.intern("file"), .ts = trace.end, .reason = LossReason::kCut});
    output_.reset();
    output_ = std::make_unique<OutputFile>(config_.output);
    format_->write(trace, output_->file(), diagnose);
  }
  output_->commit();
  return kept;
}

std::vector<std::string> Delivery::deliver(Capture& capture) {
  CaptureReport& report = capture.report();
  if (!report.started) {
    if (would_replace_a_file()) {
      return {fmt::format(
          "the recording never started, so {} stays as it was: what --start-on names did not come",
          config_.output)};
    }
    report.system_events = 0;
  }

  std::optional<Duration> kept;
  if (format_ == nullptr) {
    capture.output().commit();
  } else {
    kept = convert(capture);
  }
  if (kept) report.left_out = {};
  std::vector<std::string> lines = describe_files(report);
  for (std::string& problem : describe_problems(report, config_))
    lines.push_back(std::move(problem));
  if (terminal_.descriptor() >= 0) return lines;

  lines.insert(
      lines.begin(),
      fmt::format("wrote {} ({}): {}", config_.output,
                  format_size(output_ ? output_->file().size() : report.bytes),
                  kept ? fmt::format("the first {}, which is what fits", format_duration(*kept))
                       : describe_contents(report)));
  return lines;
}

std::string Delivery::next_step() const {
  const std::string output = shell_quote(config_.output);
  if (format_ == find_export_format(".txt")) return "next: weft summary " + output;
  if (format_ != nullptr) return "next: open it at https://ui.perfetto.dev";
  return fmt::format("next: weft summary {0}, weft explain {0}, or weft convert {0} -o {1}", output,
                     shell_quote(fs::path(config_.output).replace_extension(".pftrace").string()));
}

}  // namespace weft
