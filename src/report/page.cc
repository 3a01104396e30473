#include "report/page.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <resolv.h>

#include <memory>

#include "base/error.h"
#include "base/parallel.h"
#include "base/units.h"
#include "report/bundle.h"

namespace weft::report {
namespace {

// The policy forbids every request, so that the browser itself keeps the page offline.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Weft report</title>
<style>{}</style>
<body>
<noscript>This report needs JavaScript. It makes no network request.</noscript>
)";

constexpr std::string_view kTail = R"(<script>{}</script>
<!-- The script includes uPlot, under this licence:
{}-->
</html>
)";

/// The bytes [first, next) of all the pieces.
std::string part_of(std::span<const std::string> pieces, size_t first, size_t next) {
  std::string part;
  part.reserve(next - first);
  for (const std::string& piece : pieces) {
    const size_t skipped = std::min(first, piece.size());
    first -= skipped;
    part.append(piece, skipped, std::min(next, piece.size()) - skipped);
    next -= std::min(next, piece.size());
  }
  return part;
}

std::string pack(std::string_view bytes) {
  // Higher levels take up to twice as long on columns, for 2% less.
  constexpr int kLevel = 1;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::vector<u_char> deflated(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()));
  const size_t size = libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(),
                                               deflated.data(), deflated.size());
  std::string line((size + 2) / 3 * 4 + 1, '\0');
  b64_ntop(deflated.data(), size, line.data(), line.size());
  line.back() = '\n';
  return line;
}

}  // namespace

Page::Page() : text_{fmt::format(kHead, weft_report_style)} {
  if (*weft_report_script == '\0') {
    throw Error(
        "this build has no HTML report, which needs npm and its registry to build; install npm and "
        "build again, or install the wheel");
  }
}

// Each line is deflated by itself, so that all cores can share the work.
void Page::embed(std::string_view role, std::span<const std::string> pieces) {
  constexpr size_t kBytesOfALine = 512 * kKiB;
  size_t size = 0;
  for (const std::string& piece : pieces) size += piece.size();
  text_.push_back(fmt::format(R"(<script type="text/plain" data-role="{}">)", role));
  const size_t first_line = text_.size();
  text_.resize(first_line + (size + kBytesOfALine - 1) / kBytesOfALine);
  in_parallel_runs(size, kBytesOfALine, [&](size_t first, size_t next) {
    text_[first_line + first / kBytesOfALine] = pack(part_of(pieces, first, next));
  });
  text_.emplace_back("</script>\n");
}

std::vector<std::string> Page::finish() && {
  text_.push_back(fmt::format(kTail, weft_report_script, weft_uplot_licence));
  return std::move(text_);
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
