#include "import/weft/import_format.h"

#include "base/error.h"
#include "base/text.h"
#include "import/common/shelf.h"
#include "import/weft/dump_file.h"
#include "import/weft/reader.h"

namespace weft {
namespace {

/// The reader goes back and forth, so it gets a plain copy that has no name.
File plain_copy_of(const std::string& path) {
  Input input(path);
  File copy = nameless_file(path);
  for (std::string_view bytes = input.peek(1); !bytes.empty(); bytes = input.peek(1)) {
    copy.write(bytes);
    input.skip(bytes.size());
  }
  return copy;
}

bool recognises_recording(Candidate& input) {
  if (input.content->is_compressed() || !is_weft_file(input.file)) {
    if (!begins_weft_file(input.head())) return false;
    if (input.content->is_compressed()) input.file = plain_copy_of(input.path);
    // A dump is on a clock of its own, and so stays in a group of its own.
    if (input.head().starts_with("\x89WEFTDEV")) {
      if (is_dump_file(input.file)) return true;
      throw Error(input.path + " is a dump of a device, but the header of its region is damaged");
    }
  }
  const WeftOrigin origin = origin_of_weft_file(input.file);
  input.group = kOwnGroup;
  input.origin = origin.boot_id;
  input.series = origin.capture ? std::to_string(*origin.capture) : input.path;
  return true;
}

bool finds_region(Candidate& input) {
  const bool is_text = input.head().find('\0') == std::string_view::npos && is_utf8(input.head());
  return !input.content->is_compressed() && !is_text && is_dump_file(input.file);
}

void read_recording(Reading& reading, TraceBuilder& builder) {
  reading.window = read_weft_files(reading.files, reading.window, builder);
}

}  // namespace

ImportFormat recording_format() {
  return {.name = "Weft",
          .recognises = recognises_recording,
          .read = read_recording,
          .finds = finds_region,
          .keeps_files = true,
          .is_own = true};
}

}  // namespace weft
