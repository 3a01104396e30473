#include "cli/report_format.h"

#include <array>

#include "request/report_pages.h"

namespace weft {
namespace {

void write_html(const Trace& trace, const OutputSettings& settings, const File& file) {
  write_report_page({trace, title_of(settings.inputs)}, settings.frames, settings.report, file);
}

constexpr std::array kReportFormats = {
    OutputFormat{".html", "report", "open it in a browser", write_html, true},
    OutputFormat{".htm", "report", "open it in a browser", write_html, true}};

}  // namespace

std::span<const OutputFormat> report_formats() { return kReportFormats; }

}  // namespace weft
