// The readers of traces. What they accept goes on to one of the commands.
#include <fcntl.h>
#include <zstd.h>

#include <sstream>

#include "analysis/diff/diff.h"
#include "analysis/diff/report.h"
#include "analysis/explain/diagnose.h"
#include "analysis/explain/explanation.h"
#include "analysis/explain/report/report.h"
#include "analysis/summary/report.h"
#include "base/error.h"
#include "capture/devices/core_feed.h"
#include "capture/files/block_writer.h"
#include "capture/programs/buffer_notes.h"
#include "capture/programs/slot_reader.h"
#include "control/live_logs.h"
#include "export/chrome/writer.h"
#include "export/perfetto/writer.h"
#include "export/text/writer.h"
#include "export/vcd/writer.h"
#include "fuzz/forms.h"
#include "fuzz/targets.h"
#include "import/identify.h"
#include "import/json/reader.h"
#include "import/load.h"
#include "import/perfetto/reader.h"
#include "import/tiovx/reader.h"
#include "import/weft/buffer_file.h"
#include "import/weft/dump_file.h"
#include "import/xrt/reader.h"
#include "report/report.h"

namespace weft::fuzz {
namespace {

using Path = std::filesystem::path;
using FormatMaker = ImportFormat (*)();

constexpr size_t kBufferBytes = format::Buffer::bytes_for(format::kMinSlots);

void explain_all(const Trace& trace) {
  const explain::Explanation explanation(trace, {});
  std::ostringstream json;
  write_json(explanation, list_limits(explanation), json);
  as_text(explanation, {}, true);
}

/// Mostly whole. At times a window of it, or merged with a copy of itself.
Trace load(const std::string& path, size_t choice, std::span<const ImportFormat> formats) {
  if (choice % 11 == 0) return load_trace(std::vector{path}, {kMicrosecond, kMillisecond}, formats);
  if (choice % 11 != 1) return load_trace(std::vector{path}, {}, formats);
  const std::string copy = path + "-copy";
  std::filesystem::copy(path, copy, std::filesystem::copy_options::recursive);
  return load_trace(std::vector{path, copy}, {}, formats, std::vector<std::string>{"start"});
}

/// Only one command an input, and often none, leaves most of the time to the reader.
void load_and_use(const std::string& path, size_t choice, std::span<const ImportFormat> formats) {
  const Trace trace = load(path, choice, formats);
  // A few bytes of AI Engine trace may stand for a million slices, which take minutes here.
  if (trace.slices.size() > 50'000) return;
  static const File kNowhere = File::open("/dev/null", O_WRONLY);
  switch (choice % 13) {
    case 0: summary_as_text(trace); break;
    case 1: summary_as_json(trace); break;
    case 2: explain_all(trace); break;
    case 3: as_text(diff::compare(trace, trace, 0.05)); break;
    case 4: perfetto::write_trace(trace, explain::diagnose_frames(trace, {}), kNowhere); break;
    case 5: chrome::write_trace(trace, chrome::View::kTask, kNowhere); break;
    case 6: vcd::write_dump(vcd::waves_of(trace, 4), kNowhere); break;
    case 7: text::write_trace(trace, kNowhere); break;
    case 8: report::write_report({trace, "fuzz"}, {}, kNowhere); break;
    default: break;
  }
}

void read_own(std::string_view bytes, size_t choice) {
  load_and_use(write_file(scratch_folder() / "trace", bytes), choice, {});
}

/// As a recorder does, while the program lives.
void drain(std::string_view bytes) {
  struct alignas(format::BufferHeader) Memory {
    char bytes[kBufferBytes];
  };
  const auto memory = std::make_unique<Memory>();
  bytes.copy(memory->bytes, kBufferBytes);
  const format::Buffer buffer(memory.get(), format::kMinSlots);
  BlockWriter writer([](std::span<const std::byte>) {});
  SourceStream stream(writer, 1);
  NameCopier().copy_new(buffer, stream);
  SyncCopier().copy_new(buffer, stream);
  SlotReader slots(buffer, format::Mode::kStream);
  for (const auto take : {SlotReader::Take::kAllSlots, SlotReader::Take::kAllSlotsForTheLastTime}) {
    slots.take(take, 1, [&](auto... chunk) { stream.add_chunk(chunk...); }, [] {});
    stream.flush();
    slots.commit();
  }
}

void read_buffer(std::string_view input) {
  const std::string bytes = restore_zeros(input, kBufferBytes);
  if (input.size() % 2 == 0) drain(bytes);
  read_own(bytes, input.size());
}

/// As a recorder and `weft ctl logs` do, while the device runs.
void follow_device(const std::string& path) {
  const auto shared_link = std::make_shared<DeviceLink>(DeviceAddress{.path = path}, nullptr);
  DeviceLink& link = *shared_link;
  HostClock clock;
  CaptureReport report;
  CoreFeed::Context context{link, clock, report};
  BlockWriter writer([](std::span<const std::byte>) {});
  for (const auto& core : link.catalogue().cores) {
    CoreFeed feed(context, core, link.status_of(*core), std::make_unique<SourceStream>(writer, 1));
    for (const bool is_last : {false, true}) {
      feed.look(now());
      feed.take_chunks(feed.status().ticks, is_last);
      feed.release();
    }
    feed.flush();
  }
  control::LiveLogs(shared_link).read();
}

void read_region(std::string_view input) {
  if (input.size() % 2 == 0) follow_device(write_file(scratch_folder() / "device", input));
  read_own(input, input.size());
}

std::vector<std::string> compressed_seeds() {
  const std::string_view plain = R"([{"ph":"X","name":"a","ts":1,"dur":2,"pid":1,"tid":1}])";
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return {packed, packed + packed};
}

enum class Own : uint8_t { kNone, kBlocks, kBuffer, kDump, kText };

Own own_kind_of(const Path& path) {
  const Identity identity = identify(path, foreign_formats());
  if (!identity.format->is_own) return Own::kNone;
  if (!identity.format->keeps_files) return Own::kText;
  const File& file = identity.file;
  if (is_buffer_file(file)) return Own::kBuffer;
  return is_dump_file(file) ? Own::kDump : Own::kBlocks;
}

template <Own kind>
std::string content_if(const Path& path) {
  return own_kind_of(path) == kind ? content_of(path) : "";
}

template <FormatMaker make>
bool is_of(const Path& path) {
  return identify(path, foreign_formats()).format->name == make().name;
}

template <FormatMaker make>
void read_foreign(std::string_view input) {
  load_and_use(write_file(scratch_folder() / "trace", input), input.size(), std::array{make()});
}

template <FormatMaker make>
std::string foreign_seed(const Path& path) {
  return is_of<make>(path) ? content_of(path) : "";
}

void read_run(std::string_view input) {
  const Path folder = scratch_folder() / "run";
  create_directory(folder);
  unpack_folder(input, folder);
  load_and_use(folder, input.size(), std::array{xrt::import_format()});
}

}  // namespace

std::vector<Target> trace_targets() {
  const auto read_plain = [](std::string_view input) { read_own(input, input.size()); };
  return {
      {"weft", [](std::string_view input) { read_own(seal_blocks(input), input.size()); },
       [](const Path& path) {
         return own_kind_of(path) == Own::kBlocks ? unseal_blocks(path) : "";
       }},
      {"buffer", read_buffer,
       [](const Path& path) { return squeeze_zeros(content_if<Own::kBuffer>(path)); }},
      {"region", read_region, content_if<Own::kDump>},
      {"text", read_plain, content_if<Own::kText>},
      {"json", read_foreign<json::import_format>, foreign_seed<json::import_format>,
       compressed_seeds},
      {"perfetto", read_foreign<perfetto::import_format>,
       [](const Path& path) {
         return expand_packets(foreign_seed<perfetto::import_format>(path));
       }},
      {"tiovx", read_foreign<tiovx::import_format>, foreign_seed<tiovx::import_format>},
      {"xrt", read_run,
       [](const Path& path) {
         return is_directory(path) && is_of<xrt::import_format>(path) ? pack_folder(path) : "";
       }},
  };
}

}  // namespace weft::fuzz
