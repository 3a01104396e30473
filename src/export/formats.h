// The formats that a Trace can be written in. A new one adds an entry in formats.cc.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace weft {

class File;
struct Diagnosis;
struct Trace;

struct ExportFormat {
  std::string_view extension;  // in lower case, with its dot
  std::string_view name;
  /// `diagnose` is called by a format that shows critical paths. Without it, there are none.
  using Diagnose = std::function<Diagnosis()>;
  void (*writer)(const Trace&, const File&, const Diagnose&);

  void write(const Trace& trace, const File& file, const Diagnose& diagnose = {}) const {
    writer(trace, file, diagnose);
  }
};

/// By the extension of `path`, in any letter case. Null if no format has it.
const ExportFormat* find_export_format(std::string_view path);

/// For messages: ".pftrace or .perfetto-trace (Perfetto), .txt (text log)".
std::string export_extensions();

}  // namespace weft
