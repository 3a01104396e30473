#include "cli/report_format.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "report/report.h"

namespace weft {
namespace {

void write_html(const Trace& trace, const OutputSettings& settings, const File& file) {
  report::Options options{settings.frames, settings.threshold};
  options.most_bytes = settings.most_bytes.value_or(options.most_bytes);
  for (const std::string& note : write_report({trace, title_of(settings.inputs)}, options, file))
    warn(note);
}

constexpr std::array kReportFormats = {
    OutputFormat{".html", "report", "open it in a browser", write_html, true},
    OutputFormat{".htm", "report", "open it in a browser", write_html, true}};

}  // namespace

std::span<const OutputFormat> report_formats() { return kReportFormats; }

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

}  // namespace weft
