#include "import/identify.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/error.h"
#include "import/text/reader.h"
#include "import/unread_formats.h"
#include "import/weft/import_format.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// Returns whether one took it.
bool find_format(Identity& input, std::span<const ImportFormat> others, bool is_folder) {
  // A program's own output may come before its log, and look like any other format.
  static const std::array kOwnFormats = {recording_format(), text::import_format()};
  for (const auto test : {&ImportFormat::recognises, &ImportFormat::finds}) {
    for (const std::span formats : {std::span<const ImportFormat>(kOwnFormats), others}) {
      for (const ImportFormat& format : formats) {
        if (format.*test == nullptr || (is_folder && !format.reads_folders)) continue;
        if (!(format.*test)(input)) continue;
        input.format = &format;
        input.content = nullptr;
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Identity identify(const std::string& path, std::span<const ImportFormat> others) {
  // Not blocking, in case it is a pipe with no writer.
  Identity identity{{.path = path, .file = File::open(path, O_RDONLY | O_NONBLOCK)}};
  if (fs::is_directory(path)) {
    if (find_format(identity, others, true)) return identity;
    throw Error(fmt::format("{} is a folder{}; name a trace in it", path,
                            fs::exists(fs::path(path) / "metadata")
                                ? ", perhaps of a CTF trace, which Weft does not read"
                            : others.empty() ? ""
                                             : ", and not of an XRT run"));
  }
  if (!fs::is_regular_file(path)) {
    throw Error(path + " is a pipe or device; save the trace to a file first");
  }
  if (identity.file.size() == 0) throw Error(path + " is empty");

  Input input(path);
  identity.content = &input;
  if (input.is_compressed() && identity.head().empty()) {
    throw Error(path + (input.broke_off() ? " is compressed, and cut short or damaged at its start"
                                          : " is empty once decompressed"));
  }
  if (find_format(identity, others, false)) return identity;
  throw Error(why_unreadable(path, identity.head(), others));
}

}  // namespace weft
