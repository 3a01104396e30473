#include "import/perfetto/packet_source.h"

#include <algorithm>
#include <array>

namespace weft::pftrace {
namespace {

namespace packet = proto::packet;

constexpr char kPacketTag = sized(1);
constexpr size_t kHeaderBytes = 11;
/// Once lengths are in doubt, none may make us read further ahead than this.
constexpr size_t kLargestAfterDamage = 4 * kMiB;

/// Where a packet lies in bytes that begin with its tag. Both are 0 if they do not.
struct Extent {
  size_t header = 0;
  uint64_t body = 0;

  bool fits(std::string_view bytes) const { return header != 0 && body <= bytes.size() - header; }
  size_t size() const { return header + static_cast<size_t>(body); }
  std::string_view body_in(std::string_view bytes) const {
    return {bytes.data() + header, static_cast<size_t>(body)};
  }
};

[[gnu::always_inline]] inline Extent extent_of(std::string_view bytes) {
  if (!bytes.starts_with(kPacketTag)) return {};
  WireCursor cursor(bytes.substr(1));
  uint64_t body = 0;
  return cursor.read_varint(body) ? Extent{bytes.size() - cursor.left(), body} : Extent{};
}

/// Stricter than parsing, since much else parses, and in constant time.
bool is_plausible(std::string_view body) {
  constexpr int kMostFields = 24;
  constexpr std::array kTelling = {
      packet::kFtraceEvents, packet::kProcessTree,     packet::kClockSnapshot, packet::kTimestamp,
      packet::kSequenceId,   packet::kTrackEvent,      packet::kTraceConfig,   packet::kSystemInfo,
      packet::kDeflated,     packet::kTrackDescriptor, packet::kTraceUuid,     packet::kTrustedUid,
      packet::kZstd};
  bool is_told = false;
  WireCursor cursor(body);
  WireField field;
  for (int count = 0; !cursor.at_end(); ++count) {
    if (count == kMostFields || !cursor.read_field(field)) return false;
    const auto known = std::ranges::find(kTelling, number_of(field.tag), number_of);
    if (known == kTelling.end()) continue;
    if (*known != field.tag) return false;
    is_told = true;
  }
  return is_told;
}

/// The size of the first `count` packets, or of fewer that end with the bytes. 0 if one is in
/// doubt.
size_t plausible_run(std::string_view bytes, int count) {
  size_t size = 0;
  for (int i = 0; i < count && size < bytes.size(); ++i) {
    const std::string_view rest = bytes.substr(size);
    const Extent extent = extent_of(rest);
    if (!extent.fits(rest) || !is_plausible(extent.body_in(rest))) return 0;
    size += extent.size();
  }
  return size;
}

bool is_binary(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  });
}

bool is_batch(const Packet& packet) {
  return packet.payload.tag == packet::kDeflated || packet.payload.tag == packet::kZstd;
}

}  // namespace

bool looks_like_trace(std::string_view head) {
  // An XPlane file is a list of field 1 too, and each entry begins with such a name.
  const std::string_view start = head.substr(0, 32);
  if (start.find("/host:") != start.npos || start.find("/device:") != start.npos) return false;
  if (is_binary(head.substr(0, plausible_run(head, 1)))) return true;
  // The first packet may be damaged, or of a rare kind.
  constexpr int kConvincing = 6;
  constexpr size_t kSearched = 16 * kKiB;
  for (size_t at = head.find(kPacketTag); at < kSearched; at = head.find(kPacketTag, at + 1)) {
    const std::string_view run = head.substr(at, plausible_run(head.substr(at), kConvincing));
    if (run.size() > plausible_run(run, kConvincing - 1) && is_binary(run)) return true;
  }
  return false;
}

[[gnu::always_inline]] inline bool PacketSource::next_in_file(Packet& packet) {
  for (;;) {
    std::string_view bytes = input_.peek(kHeaderBytes);
    if (bytes.empty()) return false;
    context_.place = input_.offset();
    const Extent extent = extent_of(bytes);
    if (extent.body <= largest_packet_) bytes = input_.peek(extent.size());

    if (extent.fits(bytes) && packet.parse(extent.body_in(bytes))) [[likely]] {
      input_.skip(extent.size());
      return true;
    }
    pass_damage(extent.body);
  }
}

bool PacketSource::next(Packet& packet) {
  for (;;) {
    if (!batch_.empty()) {
      if (next_in_batch(packet)) return true;
      continue;
    }
    if (!next_in_file(packet)) return false;
    if (!is_batch(packet)) return true;
    expand(packet.payload);
  }
}

bool PacketSource::next_in_batch(Packet& packet) {
  const Extent extent = extent_of(batch_);
  if (!extent.fits(batch_)) {
    batch_ = {};
    context_.note_damage("damaged_data", "in compressed packets");
    return false;
  }
  const std::string_view body = extent.body_in(batch_);
  batch_.remove_prefix(extent.size());

  if (!packet.parse(body)) {
    context_.note_damage("damaged_data", "in compressed packets");
    return false;
  }
  if (is_batch(packet))
    context_.note("event_beyond_limit", "compressed packets within compressed packets");
  return !is_batch(packet);
}

void PacketSource::expand(const WireField& batch) {
  const bool is_zstd = batch.tag == packet::kZstd;
  std::unique_ptr<Decompressor>& codec = is_zstd ? zstd_ : inflater_;
  if (!codec) {
    codec =
        Decompressor::make(is_zstd ? Decompressor::Codec::kZstd : Decompressor::Codec::kDeflate);
  }
  codec->reset();

  size_t size = 0;
  for (std::string_view packed = batch.bytes(); !codec->is_damaged();) {
    if (size >= limits::kEventBytes) {
      return context_.note("event_beyond_limit",
                           "compressed packets that expand to 64 MiB or more");
    }
    if (size == expanded_.size()) expanded_.resize(std::max<size_t>(2 * size, 256 * kKiB));
    const size_t left = packed.size();
    const size_t count = codec->expand(packed, std::span(expanded_).subspan(size));
    if (count == 0 && packed.size() == left) break;
    size += count;
    check_expansion(input_.name(), file_bytes_, expanded_bytes_ += count);
  }
  // The checksum comes last, so all that a damaged stream gave is in doubt.
  if (!codec->is_complete()) return context_.note_damage("damaged_data", "in compressed packets");
  batch_ = {expanded_.data(), size};
}

void PacketSource::pass_damage(uint64_t claimed_bytes) {
  const std::string_view bytes = input_.peek(kHeaderBytes);
  const bool is_short = bytes.starts_with(kPacketTag) &&
                        (bytes.size() < kHeaderBytes || claimed_bytes >= bytes.size() - 1 ||
                         (claimed_bytes != 0 && !extent_of(bytes).fits(bytes)));
  largest_packet_ = kLargestAfterDamage;
  input_.skip(1);
  const bool goes_on = find_packet();
  if (claimed_bytes > limits::kEventBytes) {
    context_.note_damage("event_beyond_limit", "a packet of over 64 MiB");
  } else if (goes_on || !is_short) {
    context_.note_damage("damaged_data");
  } else {
    context_.note_cut();
  }
}

bool PacketSource::find_packet() {
  for (;;) {
    // Enough for two packets, so that only the end of the file can cut a run short.
    const std::string_view bytes = input_.peek(2 * kLargestAfterDamage);
    if (bytes.empty()) return false;
    if (plausible_run(bytes, 2) != 0) return true;
    input_.skip(std::min(bytes.find(kPacketTag, 1), bytes.size()));
  }
}

}  // namespace weft::pftrace
