#include "cli/delivery.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "import/load.h"
#include "request/trace_input.h"

namespace weft {

namespace fs = std::filesystem;

Delivery::Delivery(const CaptureConfig& config, std::string_view recorded_as)
    : config_(config),
      recorded_as_(recorded_as),
      format_(choose_format()),
      recording_path_(config.output) {
  // If this fails, so does the file, with a message.
  std::error_code ignored;
  if (config.make_output_folder)
    fs::create_directories(fs::path(config.output).parent_path(), ignored);
  if (format_ == nullptr) return;
  if (config.text_log && config.output.empty()) {
    terminal_ = File(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "the terminal");
  } else if (output_ = std::make_unique<OutputFile>(config.output); output_->is_regular()) {
    output_.reset();
    recording_path_ += recorded_as;
    return;
  }
  recording_path_ = fs::temp_directory_path() / fmt::format("weft-{}.weft", getpid());
}

bool Delivery::would_replace_a_file() const {
  std::error_code missing;
  return fs::is_regular_file(config_.output, missing) && !fs::is_empty(config_.output, missing);
}

const OutputFormat* Delivery::choose_format() const {
  if (config_.text_log) return find_output_format(".txt");
  const std::string extension = to_lower(fs::path(config_.output).extension().string());
  const OutputFormat* format = find_output_format(config_.output);
  if (const OutputFormat* recorded = find_output_format(recorded_as_)) {
    if (format == nullptr)
      throw UsageError(
          fmt::format("{} names no format for that; use {}", config_.output, output_extensions()));
    return format->name == recorded->name ? nullptr : format;
  }
  if (format != nullptr || extension == ".weft") return format;
  if (config_.perfetto_output) return find_output_format(".pftrace");
  // Without an extension, it may be a device; but "-o app" must not replace the program.
  if (extension.empty() && config_.output != "-" && !would_replace_a_file()) return nullptr;
  throw UsageError(
      fmt::format("{} names no format; use .weft, {}", config_.output, output_extensions()));
}

std::optional<Duration> Delivery::convert(const std::string& recording, Readers readers,
                                          const Ledger& ledger) {
  Trace trace = load_trace({&recording, 1}, {}, readable_formats());
  const OutputSettings settings{.path = config_.output,
                                .inputs = {config_.output},
                                .readers = readers,
                                .report = {.most_bytes = config_.size_cap}};
  if (terminal_.descriptor() >= 0) {
    format_->write(trace, settings, terminal_);
    return std::nullopt;
  }

  if (!output_) {
    output_ = std::make_unique<OutputFile>(config_.output, readers);
    ledger.note(Ledger::kScrap, fs::absolute(output_->partial_path()));
  }
  format_->write(trace, settings, output_->file());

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
    output_ = std::make_unique<OutputFile>(config_.output, readers);
    format_->write(trace, settings, output_->file());
  }
  output_->commit();
  return kept;
}

std::vector<std::string> Delivery::deliver(Capture& capture, const std::string& program) {
  CaptureReport& report = capture.report();
  if (!report.started) {
    if (would_replace_a_file()) {
      return {fmt::format(
          "the recording never started, so {} stays as it was: what --start-on names did not come",
          config_.output)};
    }
    report.system_events = 0;
  }

  Saved saved = save(capture.files(), capture.ledger(), describe_contents(report), program);
  if (saved.is_shortened) report.left_out = {};
  std::ranges::move(describe_problems(report, config_), std::back_inserter(saved.lines));
  return saved.lines;
}

Delivery::Saved Delivery::save(LocalFiles& files, const Ledger& ledger, const std::string& contents,
                               const std::string& program) {
  std::optional<Duration> kept;
  if (format_ == nullptr) {
    files.commit();
  } else {
    kept = convert(files.output().partial_path(), files.readers(), ledger);
    if (output_ && output_->is_regular()) files.commit_beside_conversion();
  }
  Saved saved{files.describe(), kept.has_value()};
  if (terminal_.descriptor() >= 0) return saved;

  const uint64_t bytes = (output_ ? *output_ : files.output()).file().size();
  saved.lines.insert(
      saved.lines.begin(),
      fmt::format("wrote {}{}{}: {}", config_.output,
                  bytes != 0 ? fmt::format(" ({})", format_size(bytes)) : "",
                  program.empty() ? "" : " of " + program,
                  kept ? fmt::format("the first {}, which is what fits", format_duration(*kept))
                       : (files.has_parts() ? "the last part of " : "") + contents));
  return saved;
}

std::string Delivery::next_step(bool can_be_explained) const {
  const std::string output = shell_quote(config_.output);
  if (format_ == nullptr) {
    return fmt::format("next: weft summary {0}{1} or weft open {0}", output,
                       can_be_explained ? fmt::format(", weft explain {},", output) : "");
  }
  return "next: " +
         fmt::format(fmt::runtime(format_->next_step), output,
                     shell_quote(fs::path(config_.output).replace_extension(".gtkw").string()));
}

}  // namespace weft
