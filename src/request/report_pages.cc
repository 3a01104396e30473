#include "request/report_pages.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace weft {

std::string title_of(std::span<const std::string> inputs) {
  constexpr size_t kMostNames = 3;
  std::string title;
  for (const std::string& input : inputs.first(std::min(inputs.size(), kMostNames))) {
    const std::filesystem::path path = std::filesystem::absolute(input).lexically_normal();
    title += title.empty() ? "" : " + ";
    title += (path.has_filename() ? path : path.parent_path()).filename().string();
  }
  if (inputs.size() > kMostNames) title += fmt::format(" + {} more", inputs.size() - kMostNames);
  return to_utf8(title);
}

void write_report_page(const report::Subject& run, const explain::Options& frames,
                       const ReportChoice& choice, const File& file) {
  report::Options options{frames, choice.threshold};
  options.most_bytes = choice.most_bytes.value_or(options.most_bytes);
  for (const std::string& note : write_report(run, options, file)) warn(note);
}

void write_comparison_page(const report::Subject& old_run, const report::Subject& new_run,
                           const diff::Diff& diff, const File& file) {
  for (const std::string& note : write_comparison(old_run, new_run, diff, file)) warn(note);
}

}  // namespace weft
