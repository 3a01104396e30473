#include <fmt/core.h>

#include <cstdio>

#include "analysis/diff/report.h"
#include "base/error.h"
#include "base/output_file.h"
#include "cli/command.h"
#include "cli/report_format.h"
#include "request/diff_request.h"
#include "request/report_pages.h"

namespace weft {
namespace {

constexpr int kRegression = 3;
constexpr int kUnclear = 4;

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
    request_.declare(options);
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
    const Trace old_trace = request_.window.load({&paths_.front(), 1});
    const Trace new_trace = request_.window.load({&paths_.back(), 1});
    const diff::Diff result = request_.compare(old_trace, new_trace);
    std::fputs((json_ ? diff::as_json(result) : diff::as_text(result)).c_str(), stdout);
    if (!report_path_.empty()) {
      OutputFile page(report_path_, readers_of_conversion({&old_trace, &new_trace}, paths_));
      write_comparison_page({old_trace, title_of({&paths_.front(), 1})},
                            {new_trace, title_of({&paths_.back(), 1})}, result, page.file());
      page.commit();
    }
    if (result.gate == diff::Gate::kRegression) return kRegression;
    if (result.gate == diff::Gate::kUnclear) return kUnclear;
    return result.fail_over && result.gate == diff::Gate::kNothingCompared ? failure_status() : 0;
  }

 private:
  std::vector<std::string> paths_;
  DiffRequest request_;
  std::string report_path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace weft
