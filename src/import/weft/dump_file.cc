#include "import/weft/dump_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "device/notes.h"
#include "device/ring_reader.h"
#include "format/packer.h"
#include "trace/clock_fit.h"

namespace weft {
namespace {

using namespace format;

/// Nothing tells how long a reset took.
constexpr Duration kGuessedReset = kMillisecond;

class DumpReader {
 public:
  DumpReader(const File& file, TraceBuilder& builder) : file_(file), builder_(builder) {}

  /// Returns where it ends.
  uint64_t read_region(uint64_t offset);
  std::vector<Block> finish() &&;

 private:
  /// The ticks between which a boot has chunks.
  struct Extent {
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
  };

  void read_core(const device::Memory& memory, const device::Catalogue& device,
                 const device::Core& core, const RegionHeader& region, uint64_t last_beat);
  void place_boots(const device::Catalogue& device);
  void add(BlockHeader header, std::vector<Word> words);
  void add_note(uint32_t source, RecordType type, std::initializer_list<Word> payload,
                uint16_t id = 0);
  void warn(const std::string& line) {
    builder_.warn(to_utf8(fmt::format("{}: {}", file_.name(), line)));
  }

  const File& file_;
  TraceBuilder& builder_;
  std::vector<Block> blocks_;
  std::set<std::string> names_;
  uint32_t sources_ = kCaptureSource;
  /// Of the region in hand.
  std::map<uint64_t, Extent> boots_;
  Timestamp start_ = kLatestRecorded;
  Timestamp end_;
};

void DumpReader::add(BlockHeader header, std::vector<Word> words) {
  header.codec = Codec::kZstd;
  header.number = static_cast<uint32_t>(blocks_.size());
  blocks_.push_back(
      {header, &file_, 0, std::make_shared<const std::vector<Word>>(std::move(words))});
}

void DumpReader::add_note(uint32_t source, RecordType type, std::initializer_list<Word> payload,
                          uint16_t id) {
  std::vector<Word> note{Head{type, static_cast<uint8_t>(payload.size()), id, 0}.pack()};
  note.insert(note.end(), payload);
  add({.kind = BlockKind::kNotes, .source = source}, std::move(note));
}

uint64_t DumpReader::read_region(uint64_t offset) {
  const device::DumpedMemory memory(file_, offset);
  const auto region = memory.load<RegionHeader>(0);
  device::Catalogue device = device::Catalogue::of(region, "");
  if (!names_.insert(device.name).second) device.name += fmt::format(" at {:#x}", offset);
  if (region.bytes() > memory.size()) {
    warn(fmt::format("the last {} of the region of {} are missing; the rest was read",
                     format_size(region.bytes() - memory.size()), device.name));
  }

  uint64_t last_beat = 0;
  for (uint32_t number = 0; number < region.cores; ++number) {
    const auto status = memory.load<CoreStatus>(region.offset_of(number));
    const auto core = device::read_core(memory, region, number);
    if (core) device.cores.push_back(core);
    if (core && status.boot == region.boot && status.beats % 2 == 0)
      last_beat = std::max(last_beat, status.ticks);
    if (status.key != 0 && !(core && core->is_intact)) {
      builder_.count("core_damaged");
      warn(fmt::format("core {} of {} is damaged, {}", number, device.name,
                       core ? "so its names may be wrong" : "or never started, and is left out"));
    }
  }
  boots_.clear();
  for (const auto& core : device.cores) read_core(memory, device, *core, region, last_beat);
  place_boots(device);
  return offset + region.bytes();
}

void DumpReader::read_core(const device::Memory& memory, const device::Catalogue& device,
                           const device::Core& core, const RegionHeader& region,
                           uint64_t last_beat) {
  const uint32_t source = ++sources_;
  add({.kind = BlockKind::kNotes, .source = source}, device::core_notes(device, core));
  const auto status = memory.load<CoreStatus>(core.status_offset);
  // The logs that were for a follower are the last words of many a device.
  for (const auto ring : {device::RingReader::kTrace, device::RingReader::kLive}) {
    const bool is_trace = ring == device::RingReader::kTrace;
    const RingState state = is_trace ? status.trace : status.live;

    bool is_first = true;
    if (uint64_t{state.slots} * core.slot_bytes() > 1024 * memory.size()) continue;
    device::RingReader(memory, core, ring, state.oldest()).read(state, [&](const auto& chunk) {
      ChunkHeader& header = chunk.header();
      if (header.clock > region.boot) return;
      // What is open has lasted as long as any core.
      if (is_trace && !chunk.is_sealed() && header.clock == region.boot)
        header.end_ticks = std::max(header.end_ticks, last_beat);
      Extent& boot = boots_[header.clock];
      boot = {std::min(boot.begin, header.begin_ticks), std::max(boot.end, header.end_ticks)};
      header.clock = device::clock_id(device, 0, header.clock);
      header.writer = ring;
      if (std::exchange(is_first, false) && is_trace) {
        const auto add_loss = [&](LossKind kind, uint64_t events) {
          add_note(source, RecordType::kLoss,
                   {events, header.clock, header.begin_ticks, header.begin_ticks},
                   static_cast<uint16_t>(kind));
        };
        if (header.sequence != state.first) add_loss(LossKind::kOverwritten, 0);
        if (status.too_deep != 0) add_loss(LossKind::kTooDeep, status.too_deep);
      }
      add({.kind = BlockKind::kChunks,
           .source = source,
           .clock = header.clock,
           .begin_ticks = header.begin_ticks,
           .end_ticks = header.end_ticks},
          {chunk.words.begin(), chunk.words.end()});
    });
  }
  const bool is_silent =
      status.boot == region.boot &&
      last_beat - std::min(last_beat, status.ticks) > device.ticks_per_second / 4;
  if (boots_.contains(status.boot)) {
    add_note(source, RecordType::kLastSeen,
             {device::clock_id(device, 0, status.boot), status.ticks}, is_silent ? 0 : 1);
  }
}

void DumpReader::place_boots(const device::Catalogue& device) {
  Timestamp earliest;
  size_t ordinal = 0;
  for (const auto& [boot, extent] : boots_) {
    const uint64_t clock = device::clock_id(device, 0, boot);
    const Timestamp begin = std::max(earliest, Timestamp(device.ns_of(extent.begin)));
    add({.kind = BlockKind::kNotes, .source = sources_},
        device::clock_note(device, clock, ++ordinal));
    add_note(sources_, RecordType::kSync,
             {clock, extent.begin, static_cast<Word>(begin.ns()), static_cast<Word>(begin.ns())});
    const Timestamp end =
        std::min(begin + device.ns_of(std::max(extent.end, extent.begin) - extent.begin),
                 Timestamp(kMaxDuration / 2));
    earliest = end + kGuessedReset;
    start_ = std::min(start_, begin);
    end_ = std::max(end_, end);
  }
  if (boots_.size() > 1) warn(device.name + " was reset, and how long that took is a guess");
}

std::vector<Block> DumpReader::finish() && {
  if (start_ == kLatestRecorded)
    throw Error(file_.name() + " is a dump of a device, but no core has left events in it");
  add_note(kCaptureSource, RecordType::kCapture, {static_cast<Word>(start_.ns()), 0});
  add_note(kCaptureSource, RecordType::kCaptureEnd, {static_cast<Word>(end_.ns())});
  return std::move(blocks_);
}

}  // namespace

bool is_dump_file(const File& file) { return device::find_region(file, 0).has_value(); }

std::vector<Block> read_dump_file(const File& file, TraceBuilder& builder) {
  DumpReader reader(file, builder);
  for (auto offset = device::find_region(file, 0); offset;)
    offset = device::find_region(file, reader.read_region(*offset));
  return std::move(reader).finish();
}

}  // namespace weft
