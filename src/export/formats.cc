#include "export/formats.h"

#include <array>

#include "base/text.h"
#include "export/perfetto/writer.h"

namespace weft {
namespace {

constexpr std::array kFormats = {
    ExportFormat{".pftrace", perfetto::write_trace},
    ExportFormat{".perfetto-trace", perfetto::write_trace},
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
  for (const ExportFormat& format : kFormats) {
    if (!list.empty()) list += &format == &kFormats.back() ? " or " : ", ";
    list += format.extension;
  }
  return list;
}

}  // namespace weft
