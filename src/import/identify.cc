#include "import/identify.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "import/common/input.h"
#include "import/common/shelf.h"
#include "import/text/reader.h"
#include "import/unread_formats.h"
#include "import/weft/dump_file.h"
#include "import/weft/reader.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnKind = "Weft";

/// It is on a clock of its own.
Identity of_dump(const std::string& path, File file) {
  return {.path = path, .kind = path, .series = path, .weft_file = std::move(file)};
}

Identity of_weft_file(const std::string& path, File file) {
  const WeftOrigin origin = origin_of_weft_file(file);
  return {.path = path,
          .kind = kOwnKind,
          .origin = origin.boot_id,
          .series = origin.capture ? std::to_string(*origin.capture) : path,
          .weft_file = std::move(file)};
}

Identity of_text_log(const std::string& path) {
  const std::optional<TimeBase> base = text::time_base_of(path);
  // Without its first line, it may be the rest of another.
  if (!base) return {.path = path, .kind = kOwnKind};
  const bool is_of_a_boot = (*base)[SystemClock::kBoottime] == 0 &&
                            (!base->boot_id.empty() || !(*base)[SystemClock::kRealtime]);
  return {.path = path,
          .kind = is_of_a_boot ? kOwnKind : path,
          .origin = base->boot_id,
          .series = path};
}

Identity of_foreign(const std::string& path, const ImportFormat& format) {
  Identity identity{.path = path, .kind = std::string(format.name), .format = &format};
  if (format.parts == ImportFormat::Parts::kNone) identity.kind += path;
  if (format.parts == ImportFormat::Parts::kInOneFolder) {
    const fs::path whole = fs::absolute(path);
    identity.kind += fs::canonical(fs::is_directory(whole) ? whole : whole.parent_path());
  }
  if (format.run_of != nullptr) identity.origin = format.run_of(path);
  return identity;
}

/// The reader of .weft files goes back and forth, so it gets a plain copy that has no name.
File plain_copy(Input& input) {
  File copy = nameless_file(input.name());
  for (std::string_view bytes = input.peek(1); !bytes.empty(); bytes = input.peek(1)) {
    copy.write(bytes);
    input.skip(bytes.size());
  }
  return copy;
}

Identity identify_folder(const std::string& path, std::span<const ImportFormat> formats) {
  for (const ImportFormat& format : formats) {
    if (format.parts == ImportFormat::Parts::kInOneFolder && format.recognises(path)) {
      return of_foreign(path, format);
    }
  }
  throw Error(fmt::format("{} is a folder{}; name a trace in it", path,
                          fs::exists(fs::path(path) / "metadata")
                              ? ", perhaps of a CTF trace, which Weft does not read"
                          : formats.empty() ? ""
                                            : ", and not of an XRT run"));
}

}  // namespace

Identity identify(const std::string& path, std::span<const ImportFormat> formats) {
  // Not blocking, in case it is a pipe with no writer.
  File file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (fs::is_directory(path)) return identify_folder(path, formats);
  if (!fs::is_regular_file(path)) {
    throw Error(path + " is a pipe or device; save the trace to a file first");
  }
  if (file.size() == 0) throw Error(path + " is empty");

  Input input(path);
  if (!input.is_compressed() && is_weft_file(file)) return of_weft_file(path, std::move(file));
  const std::string_view head = input.peek(64 * kKiB);
  if (head.empty()) {
    throw Error(path + (input.broke_off() ? " is compressed, and cut short or damaged at its start"
                                          : " is empty once decompressed"));
  }
  if (begins_weft_file(head)) {
    const bool has_region = head.starts_with("\x89WEFTDEV");
    if (input.is_compressed()) file = plain_copy(input);
    if (has_region && !is_dump_file(file))
      throw Error(path + " is a dump of a device, but the header of its region is damaged");
    return (has_region ? of_dump : of_weft_file)(path, std::move(file));
  }
  const bool may_be_memory =
      !input.is_compressed() && (head.find('\0') != head.npos || !is_utf8(head));
  // A program's own output may come before its log, and look like anything.
  if (text::has_whole_line(head)) return of_text_log(path);
  for (const ImportFormat& format : formats) {
    if (format.recognises(path)) return of_foreign(path, format);
  }
  if (may_be_memory && is_dump_file(file)) return of_dump(path, std::move(file));
  if (text::is_text_log(path)) return of_text_log(path);
  throw Error(why_unreadable(path, head, formats));
}

}  // namespace weft
