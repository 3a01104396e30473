#include "import/unread_formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"

namespace weft {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNearStart = std::string_view::npos;

struct Signature {
  std::string_view bytes;
  size_t offset;
  std::string_view what;
  std::string_view advice;
};

constexpr std::string_view kUnpack = "unpack it first; Weft reads gzip and zstd";
constexpr std::string_view kViaPerfetto = "record it with Perfetto instead";
constexpr std::string_view kOriginal = "give Weft the trace that it was made from";

constexpr std::string_view kXplane = "an XPlane profile of JAX or TensorFlow";
constexpr std::string_view kItsJson =
    "give Weft its Chrome trace, such as the .trace.json.gz beside it";

constexpr std::array kSignatures = {
    Signature{"PK\x03\x04", 0, "a zip archive", kUnpack},
    Signature{"ustar", 257, "a tar archive", kUnpack},
    Signature{"7z\xbc\xaf", 0, "a 7-Zip archive", kUnpack},
    Signature{"\xfd"
              "7zXZ",
              0, "compressed with xz", kUnpack},
    Signature{"BZh", 0, "compressed with bzip2", kUnpack},
    Signature{"\x04\x22\x4d\x18", 0, "compressed with LZ4", kUnpack},
    Signature{"\x1f\x8b\x08", 0, "compressed twice", "decompress it once"},
    Signature{"\x28\xb5\x2f\xfd", 0, "compressed twice", "decompress it once"},
    Signature{"version https://git-lfs", 0, "a Git LFS pointer",
              "fetch the file with git lfs pull"},
    Signature{"\x7f"
              "ELF",
              0, "a program", "to trace it, put it after weft record --"},
    Signature{"PERFILE2", 0, "a recording of Linux perf"},
    Signature{"\x17\x08\x44tracing", 0, "a recording of trace-cmd", kViaPerfetto},
    Signature{"\xc1\x1f\xfc\xc1", 0, "a stream of a CTF trace, such as LTTng's"},
    Signature{"\x57\x1d\xd1\x75", 0, "the metadata of a CTF trace, such as LTTng's"},
    Signature{"\x10\x00\x04\x46\x78\x54\x16\x00"sv, 0, "a Fuchsia trace"},
    Signature{"tlZ\x04", 0, "a Tracy capture"},
    Signature{"tZst", 0, "a Tracy capture"},
    Signature{"tr\xfdP", 0, "a Tracy capture"},
    Signature{"NVIDIA Tegra Profiler Report", 0, "an Nsight Systems report"},
    Signature{"SQLite format 3", 0, "an SQLite database, such as a profiler's export"},
    Signature{"/host:", kNearStart, kXplane, kItsJson},
    Signature{"/device:", kNearStart, kXplane, kItsJson},
    Signature{"$timescale", kNearStart, "a VCD waveform", kOriginal},
    Signature{"# tracer: ", kNearStart, "ftrace or systrace text", kViaPerfetto},
    Signature{"<html", kNearStart, "a web page", kOriginal},
    Signature{"<!DOCTYPE html", kNearStart, "a web page", kOriginal},
};

bool matches(const Signature& signature, std::string_view head) {
  if (signature.offset == kNearStart) {
    return head.substr(0, 1024).find(signature.bytes) != std::string_view::npos;
  }
  return head.substr(std::min(signature.offset, head.size())).starts_with(signature.bytes);
}

}  // namespace

std::string why_unreadable(const std::string& path, std::string_view head,
                           std::span<const ImportFormat> formats) {
  const auto* known = std::ranges::find_if(
      kSignatures, [&](const Signature& signature) { return matches(signature, head); });
  // A JSON trace of the same program has XPlane's names too.
  const bool has_events = head.find("\"traceEvents\"") != std::string_view::npos ||
                          head.find("\"ph\"") != std::string_view::npos;
  if (known != kSignatures.end() && !(has_events && known->what == kXplane)) {
    return known->advice.empty()
               ? fmt::format("{} is {}, which Weft does not read", path, known->what)
               : fmt::format("{} is {}; {}", path, known->what, known->advice);
  }
  if (formats.empty()) {
    return path + " is not a Weft recording; weft, but not its agent, reads other tracers' files";
  }
  // Only its name can tell.
  if (std::filesystem::path(path).filename().string().starts_with("trace_Over")) {
    return path +
           " is from qaic-trace-ctl, whose format is not public; Weft reads the JSON of "
           "qaic-opstats";
  }
  if (head.size() >= 4 && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0) &&
      (head[0] == 0) != (head[1] == 0) && is_utf8(head.substr(0, 64))) {
    return path + " looks like UTF-16 with no byte order mark; save it as UTF-8";
  }
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  // Many logs begin with a bracket too.
  const std::string_view text = trim(head);
  if (text.starts_with('{') ||
      (text.starts_with('[') && trim(text.substr(1)).find_first_of("{[]\"") == 0)) {
    return path +
           " looks like JSON, but not like a trace: it has no traceEvents, or array of events";
  }
  if (has_events) return path + " has other text before its JSON, such as a comment; remove that";
  std::string names;
  for (const ImportFormat& format : formats) names += fmt::format(", {}", format.name);
  return fmt::format(
      "{} is not a Weft recording, and its format is unknown; Weft reads its own files{}", path,
      names);
}

}  // namespace weft
