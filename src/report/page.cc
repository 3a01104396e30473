#include "report/page.h"

#include <fmt/core.h>
#include <resolv.h>
#include <zlib.h>

#include <vector>

#include "base/error.h"
#include "report/bundle.h"

namespace weft::report {
namespace {

// The policy forbids every request, so that the browser itself keeps the page offline.
constexpr std::string_view kTemplate = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Weft report</title>
<style>{}</style>
<body>
<noscript>This report needs JavaScript. It makes no network request.</noscript>
{}<script>{}</script>
<!-- The script includes uPlot, under this licence:
{}-->
</html>
)";

}  // namespace

void Page::embed(std::string_view role, std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::vector<Bytef> deflated(size);
  // Higher levels take several times as long on columns, for 2% less.
  if (compress2(deflated.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(),
                4) != Z_OK) {
    throw Error("cannot compress the report");
  }
  std::string text((size + 2) / 3 * 4 + 1, '\0');
  text.resize(b64_ntop(deflated.data(), size, text.data(), text.size()));
  data_ += fmt::format("<script type=\"text/plain\" data-role=\"{}\">{}</script>\n", role, text);
}

std::string Page::finish() && {
  return fmt::format(kTemplate, weft_report_style, data_, weft_report_script, weft_uplot_licence);
}

std::string perfetto_handover_page() {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<link rel="icon" href="data:,">
<title>Weft</title>
<body>
<script>{}</script>
</html>
)",
                     weft_handover_script);
}

}  // namespace weft::report
