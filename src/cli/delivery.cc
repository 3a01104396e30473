#include "cli/delivery.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "import/load.h"

namespace weft {

namespace fs = std::filesystem;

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

uint64_t Delivery::convert(const std::string& recording, std::vector<std::string>& problems) {
  Trace trace = load_trace({&recording, 1});
  if (terminal_.descriptor() >= 0) {
    format_->write(trace, terminal_);
    return 0;
  }
  if (!output_) output_ = std::make_unique<OutputFile>(config_.output);
  format_->write(trace, output_->file());

  // The other format may take more room than ours did. The tries converge on what fits.
  const Duration whole = trace.end - trace.origin;
  Duration kept = whole;
  for (int attempt = 0;
       attempt < 16 && output_->file().size() > config_.size_cap.value_or(UINT64_MAX); ++attempt) {
    const double share = static_cast<double>(config_.size_cap.value_or(0)) /
                         static_cast<double>(output_->file().size());
    const Timestamp first =
        trace.slices.empty() ? trace.origin : std::max(trace.origin, trace.slices[SliceId(0)].ts);
    const Duration idle = std::min(kept, first - trace.origin);
    kept = idle + static_cast<Duration>(static_cast<double>(kept - idle) * share * 0.9);
    trace = load_trace({&recording, 1}, {.to = kept});
    output_.reset();
    output_ = std::make_unique<OutputFile>(config_.output);
    format_->write(trace, output_->file());
  }
  if (kept != whole)
    problems.push_back(
        fmt::format("only the first {} fit within the size cap", format_duration(kept)));
  output_->commit();
  return output_->file().size();
}

std::vector<std::string> Delivery::deliver(Capture& capture) {
  const CaptureReport& report = capture.report();
  std::vector<std::string> problems = describe_problems(report, config_);
  uint64_t bytes = report.bytes;
  if (format_ != nullptr) {
    bytes = convert(capture.output().partial_path(), problems);
  } else {
    capture.output().commit();
  }
  if (terminal_.descriptor() >= 0) return problems;

  std::vector<std::string> lines = describe_files(report);
  lines.insert(
      lines.begin(),
      fmt::format("wrote {} ({}): {}{} in {}{}", config_.output, format_size(bytes),
                  format_count(report.events, "event"),
                  report.system_events != 0
                      ? fmt::format(", and {} of the system,", format_count(report.system_events))
                      : "",
                  format_duration(report.duration), report.lost_nothing() ? ", none lost" : ""));
  lines.insert(lines.end(), problems.begin(), problems.end());
  return lines;
}

std::string Delivery::next_step() const {
  const std::string output = shell_quote(config_.output);
  if (format_ == find_export_format(".txt")) return "next: weft summary " + output;
  if (format_ != nullptr) return "next: open it at https://ui.perfetto.dev";
  return fmt::format("next: weft summary {0}, or weft convert {0} -o {1}", output,
                     shell_quote(fs::path(config_.output).replace_extension(".pftrace").string()));
}

}  // namespace weft
