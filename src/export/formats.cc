#include "export/formats.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "export/perfetto/writer.h"
#include "export/text/writer.h"

namespace weft {
namespace {

void write_perfetto(const Trace& trace, const File& file, const ExportFormat::Diagnose& diagnose) {
  perfetto::write_trace(trace, diagnose ? diagnose() : Diagnosis(), file);
}

void write_text(const Trace& trace, const File& file, const ExportFormat::Diagnose&) {
  text::write_trace(trace, file);
}

constexpr std::array kFormats = {
    ExportFormat{".pftrace", "Perfetto", write_perfetto},
    ExportFormat{".perfetto-trace", "Perfetto", write_perfetto},
    ExportFormat{".txt", "text log", write_text},
};

}  // namespace

const ExportFormat* find_export_format(std::string_view path) {
  const std::string lower = to_lower(path);
  for (const ExportFormat& format : kFormats) {
    if (lower.ends_with(format.extension)) return &format;
  }
  return nullptr;
}

std::string export_extensions() {
  std::string list;
  for (size_t i = 0; i < kFormats.size(); ++i) {
    const bool last = i + 1 == kFormats.size();
    list += kFormats[i].extension;
    list += !last && kFormats[i + 1].name == kFormats[i].name
                ? " or "
                : fmt::format(" ({}){}", kFormats[i].name, last ? "" : ", ");
  }
  return list;
}

}  // namespace weft
