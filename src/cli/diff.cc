#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdio>

#include "analysis/diff/report.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/report_format.h"
#include "cli/trace_input.h"
#include "report/report.h"

namespace weft {
namespace {

constexpr int kRegression = 3;
constexpr int kUnclear = 4;

/// "5%" is 0.05. A bare number other than 0 could be either, and is a UsageError.
double parse_percentage(std::string_view text) {
  std::string digits(trim(text));
  if (digits.starts_with('+')) digits.erase(0, 1);
  const char* end = digits.data() + digits.size();
  double number = 0;
  const auto [rest, failure] = std::from_chars(digits.data(), end, number);
  const std::string_view unit = trim(std::string_view(rest, end));
  if (failure != std::errc() || !std::isfinite(number) || std::signbit(number) ||
      (unit != "%" && (number != 0 || !unit.empty()))) {
    throw UsageError(fmt::format("\"{}\" is not a percentage; write one like 5% or 2.5%", text));
  }
  return number / 100;
}

std::string checked_report_path(const std::string& path) {
  const OutputFormat* format = find_output_format(path);
  if (format == nullptr || format->name != report_formats().front().name)
    throw UsageError(fmt::format("{} does not end in .html; for JSON, use --json", path));
  return path;
}

class DiffCommand final : public Command {
 public:
  Help help() const override {
    return {"diff", "Show which stages, operators, waits and versions changed between two runs",
            "weft diff old.weft new.weft --fail-over 5%", "OLD NEW"};
  }

  void declare(Options& options) override {
    options.operands("TRACE", "Two recordings: OLD, then NEW", paths_, /*required=*/true);
    window_.declare(options);
    options.value("--fail-over", "PERCENT",
                  "Exit with 3 if an operator, stage or frame is slower by more than this, and "
                  "with 4 if that is unclear",
                  [this](const std::string& text) { fail_over_ = parse_percentage(text); });
    options.value("-o,--output", "FILE.html", "Also write a report with the two runs side by side",
                  [this](const std::string& path) { report_path_ = checked_report_path(path); });
    options.flag("--json", "Print every figure as JSON", json_);
  }

  int run() override {
    if (paths_.size() != 2) {
      throw UsageError(fmt::format("give two traces, not {}: weft diff OLD NEW", paths_.size()));
    }
    refuse_to_replace(paths_, report_path_);
    if (!report_path_.empty()) OutputFile::check(report_path_);
    const Trace old_trace = window_.load({&paths_.front(), 1});
    const Trace new_trace = window_.load({&paths_.back(), 1});
    const diff::Diff result = diff::compare(old_trace, new_trace, fail_over_);
    for (const std::string& warning : result.warnings) warn(warning);
    std::fputs((json_ ? diff::as_json(result) : diff::as_text(result)).c_str(), stdout);
    if (!report_path_.empty()) {
      OutputFile page(report_path_, readers_of_conversion({&old_trace, &new_trace}, paths_));
      const auto subject = [&](const Trace& trace, const std::string& path) {
        return report::Subject{trace, title_of({&path, 1})};
      };
      for (const std::string& note :
           write_comparison(subject(old_trace, paths_.front()), subject(new_trace, paths_.back()),
                            result, page.file())) {
        warn(note);
      }
      page.commit();
    }
    if (result.gate == diff::Gate::kRegression) return kRegression;
    if (result.gate == diff::Gate::kUnclear) return kUnclear;
    return fail_over_ && result.gate == diff::Gate::kNothingCompared ? failure_status() : 0;
  }

 private:
  std::vector<std::string> paths_;
  WindowChoice window_;
  std::optional<double> fail_over_;
  std::string report_path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace weft
