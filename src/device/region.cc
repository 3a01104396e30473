#include "device/region.h"

#include <fmt/core.h>

#include <cstring>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace weft::device {
namespace {

using namespace format;

constexpr uint32_t kMaxCatalogueWords = 1 << 20;
constexpr uint32_t kMaxSlotWords = 2048;

template <size_t size>
std::string text_in(const char (&field)[size]) {
  return to_utf8({field, strnlen(field, size)});
}

void read_sites(std::span<const Word> catalogue, Core& core) {
  for (ByteCursor rest(std::as_bytes(catalogue)); !rest.at_end();) {
    const Word* const note =
        catalogue.data() + catalogue.size() - rest.rest().size() / sizeof(Word);
    const Head head = Head::unpack(rest.read<Word>());
    ByteCursor payload = rest.take(head.words * sizeof(Word));
    const uint32_t least_id = core.sites.empty() ? kFirstSiteGate : core.sites.back().id + 1U;
    const auto state = static_cast<SiteState>(head.ticks >> 8);
    if (rest.failed() || head.type != RecordType::kEventName || head.id < least_id ||
        head.id >= core.gate_count || state >= SiteState::kNever) {
      continue;
    }
    core.sites.push_back({head.id, static_cast<RecordType>(head.ticks), state,
                          to_utf8(payload.text(sizeof(Word))), to_utf8(payload.text(sizeof(Word))),
                          (head.ticks & kNarrowLong) != 0});
    core.names.insert(core.names.end(), note, note + 1 + head.words);
  }
}

}  // namespace

Catalogue Catalogue::of(const RegionHeader& header, const std::string& name) {
  return {name.empty() ? text_in(header.name) : name, text_in(header.firmware),
          header.ticks_per_second, header.timer_bits};
}

std::string Catalogue::subsystem_of(const Core& core) const {
  if (core.role == CoreRole::kManager) return "system_proc";
  const auto managers = std::ranges::count_if(cores, [&](const auto& other) {
    return other->role == CoreRole::kManager && other->number < core.number;
  });
  return fmt::format("neural_proc_{}", core.number - managers);
}

Duration Catalogue::ns_of(uint64_t ticks) const {
  return static_cast<Duration>(
      std::min(static_cast<long double>(ticks) * kSecond / ticks_per_second, 0x1p58L));
}

uint64_t Catalogue::trace_bytes() const {
  uint64_t bytes = 0;
  for (const auto& core : cores) bytes += core->most_slots * core->slot_bytes();
  return bytes;
}

bool is_sound(const RegionHeader& header, const std::string& path) {
  if (header.magic != kRegionMagic ||
      header.check !=
          add_to_checksum(1, &header.version, sizeof header - offsetof(RegionHeader, version)))
    return false;
  if (header.version > kRegionVersion) {
    throw Error(
        fmt::format("{} has a region of version {}, and this Weft reads up to {}; use a newer one",
                    path, header.version, kRegionVersion));
  }
  return header.cores != 0 && header.cores <= kMaxCores && header.core_bytes != 0 &&
         header.core_bytes % kLineBytes == 0 && header.bytes() <= UINT32_MAX &&
         header.ticks_per_second != 0;
}

std::optional<uint64_t> find_region(const File& file, uint64_t from) {
  std::string piece(kMiB, '\0');
  const std::string_view magic(reinterpret_cast<const char*>(&kRegionMagic), sizeof kRegionMagic);
  for (;; from += piece.size() - (magic.size() - 1)) {
    const std::string_view bytes(piece.data(),
                                 file.read_at(from, std::as_writable_bytes(std::span(piece))));
    for (size_t at = bytes.find(magic); at != bytes.npos; at = bytes.find(magic, at + 1)) {
      if (is_sound(DumpedMemory(file, from + at).load<RegionHeader>(0), file.name()))
        return from + at;
    }
    if (bytes.size() < piece.size()) return std::nullopt;
  }
}

std::shared_ptr<const Core> read_core(const Memory& memory, const RegionHeader& header,
                                      uint32_t number) {
  const uint64_t offset = header.offset_of(number);
  const auto status = memory.load<CoreStatus>(offset);
  if (status.key == 0 || status.gate_count < kFirstSiteGate || status.gate_count > UINT16_MAX ||
      status.catalogue_words > kMaxCatalogueWords || status.slot_words <= kChunkHeaderWords ||
      status.slot_words > kMaxSlotWords || status.most_slots == 0) {
    return nullptr;
  }
  const uint64_t catalogue_offset = offset + 2 * kLineBytes + 2 * whole_lines(status.gate_count);
  Core core{.number = number,
            .name = text_in(status.name),
            .role = status.role,
            .key = status.key,
            .gate_count = status.gate_count,
            .slot_words = status.slot_words,
            .live_slots = status.live_slots,
            .most_slots = status.most_slots,
            .status_offset = offset,
            .slots_offset = catalogue_offset + whole_lines(status.catalogue_words * sizeof(Word))};
  const uint64_t slots = uint64_t{status.live_slots} + status.most_slots;
  if (core.slots_offset + slots * core.slot_bytes() > offset + header.core_bytes ||
      core.slots_offset > memory.size()) {
    return nullptr;
  }

  std::vector<Word> catalogue(status.catalogue_words);
  memory.read(catalogue_offset, std::as_writable_bytes(std::span(catalogue)));
  const uint32_t sum =
      add_to_checksum(add_to_checksum(1, catalogue.data(), catalogue.size() * sizeof(Word)),
                      &status.role, offsetof(CoreStatus, beats) - offsetof(CoreStatus, role));
  core.is_intact = (sum | 1) == status.key;
  read_sites(catalogue, core);
  return std::make_shared<const Core>(std::move(core));
}

Catalogue read_catalogue(const Memory& memory, const std::string& name) {
  const auto header = memory.load<RegionHeader>(0);
  Catalogue catalogue = Catalogue::of(header, name);
  for (uint32_t number = 0; is_sound(header, catalogue.name) && number < header.cores; ++number) {
    if (auto core = read_core(memory, header, number); core && core->is_intact)
      catalogue.cores.push_back(std::move(core));
  }
  return catalogue;
}

}  // namespace weft::device
