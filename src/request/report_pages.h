#pragma once

#include <span>
#include <string>

#include "report/report.h"
#include "request/report_choice.h"

namespace weft {

/// What a page calls the traces: their names, without the folders of whoever made it.
std::string title_of(std::span<const std::string> inputs);

/// These warn of what a page has no room for.
void write_report_page(const report::Subject& run, const explain::Options& frames,
                       const ReportChoice& choice, const File& file);
void write_comparison_page(const report::Subject& old_run, const report::Subject& new_run,
                           const diff::Diff& diff, const File& file);

}  // namespace weft
