#include "report/report.h"

#include <fmt/core.h>

#include <deque>

#include "analysis/diff/report.h"
#include "base/file.h"
#include "report/page.h"
#include "report/run.h"

namespace weft::report {
namespace {

/// A browser's strings end at 512 MB, and it is slow long before.
constexpr size_t kMostModelBytes = 64 * kMiB;
constexpr double kLeastShare = 1e-4;

std::vector<std::string> write_page(std::span<const Subject> subjects, const Options& options,
                                    const Json& comparison, const File& file) {
  std::deque<explain::Explanation> explanations;
  for (const Subject& subject : subjects) explanations.emplace_back(subject.trace, options.frames);

  // How well a trace compresses is known only afterwards.
  for (double share = 1;;) {
    Page page;
    bool is_whole = true;
    size_t model_bytes = 0;
    for (size_t i = 0; i < subjects.size(); ++i) {
      const Run run = describe_run(explanations[i], subjects[i].title, options, Budget(share));
      page.embed("model", {&run.model, 1});
      page.embed("columns", run.columns);
      is_whole &= run.is_whole;
      model_bytes += run.model.size();
    }
    if (!comparison.is_null()) page.embed("comparison", std::array{to_text(comparison)});
    const std::vector<std::string> html = std::move(page).finish();
    size_t size = 0;
    for (const std::string& piece : html) size += piece.size();
    const double fullness =
        std::max(static_cast<double>(size) / static_cast<double>(options.most_bytes),
                 static_cast<double>(model_bytes) / kMostModelBytes);
    if (fullness > 1 && share > kLeastShare) {
      share *= std::clamp(0.9 / fullness, 0.1, 0.7);
      continue;
    }

    for (const std::string& piece : html) file.write(piece);
    std::vector<std::string> notes;
    if (!is_whole) {
      notes.push_back(
          fmt::format("the trace is too large for one page, so the timeline has full detail in "
                      "part, around any "
                      "late frames, and a summary elsewhere{}",
                      comparison.is_null() ? "; --from and --to choose another part" : ""));
    }
    if (size > options.most_bytes) {
      notes.push_back(fmt::format("the page takes {}, as it cannot be made to fit in {}",
                                  format_size(size), format_size(options.most_bytes)));
    }
    return notes;
  }
}

}  // namespace

std::vector<std::string> write_report(const Subject& run, const Options& options,
                                      const File& file) {
  return write_page({&run, 1}, options, {}, file);
}

std::vector<std::string> write_comparison(const Subject& old_run, const Subject& new_run,
                                          const diff::Diff& diff, const File& file) {
  constexpr size_t kMostComparisons = 5000;
  Json comparison = Json::parse(diff::as_json(diff));
  comparison["headline"] = diff::headline_of(diff);
  comparison["compared"] = diff.comparisons.size();
  Json& rows = comparison["comparisons"];
  if (rows.size() > kMostComparisons) rows.erase(rows.begin() + kMostComparisons, rows.end());
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i]["subject"] = diff::subject_of(diff, diff.comparisons[i]);
  return write_page(std::array{old_run, new_run}, {}, comparison, file);
}

}  // namespace weft::report
