#include "import/perfetto/packet_source.h"

#include <algorithm>
#include <array>

#include "import/common/limits.h"
#include "import/perfetto/packet.h"

namespace weft::pftrace {
namespace {

namespace packet = proto::packet;

constexpr size_t kHeaderBytes = 11;
/// Once lengths are in doubt, none may make us read further ahead than this.
constexpr size_t kLargestAfterDamage = 4 * kMiB;
/// With smaller batches, the reader's state moves between cores too often.
constexpr size_t kBatchBytes = 128 * kKiB;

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
    const Extent extent = Extent::of(rest);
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

}  // namespace

bool looks_like_trace(std::string_view head) {
  // An XPlane file is a list of field 1 too, and each entry begins with such a name.
  const std::string_view start = head.substr(0, 32);
  if (start.find("/host:") != start.npos || start.find("/device:") != start.npos) return false;
  if (is_binary(head.substr(0, plausible_run(head, 1)))) return true;
  // The first packet may be damaged, or of a rare kind.
  constexpr int kConvincing = 6;
  constexpr size_t kSearched = 16 * kKiB;
  for (size_t at = head.find(Extent::kTag); at < kSearched; at = head.find(Extent::kTag, at + 1)) {
    const std::string_view run = head.substr(at, plausible_run(head.substr(at), kConvincing));
    if (run.size() > plausible_run(run, kConvincing - 1) && is_binary(run)) return true;
  }
  return false;
}

size_t doubtful_bytes(std::string_view bytes) {
  if (plausible_run(bytes, 2) != 0) return 0;
  return std::min(bytes.find(Extent::kTag, 1), bytes.size());
}

bool PacketSource::take(Stretch& stretch) {
  stretch.place = input_.offset();
  stretch.damage.reset();
  const size_t size = measure(was_damaged_);
  stretch.bytes.assign(input_.peek(size).substr(0, size));
  input_.skip(size);
  if (size == 0 && !input_.peek(1).empty()) stretch.damage = pass_damage();
  return size != 0 || stretch.damage;
}

std::string_view PacketSource::peek_packet(size_t offset) {
  const std::string_view bytes = input_.peek(offset + kHeaderBytes).substr(offset);
  const Extent extent = Extent::of(bytes);
  if (extent.body > (was_damaged_ ? kLargestAfterDamage : limits::kEventBytes)) return bytes;
  return input_.peek(offset + extent.size()).substr(offset);
}

size_t PacketSource::measure(bool checks_all) {
  // Parsing is left to the batch, but for packets that may be compressed, or hide many others.
  constexpr size_t kLargeBytes = 256;
  size_t size = 0;
  for (std::string_view rest = input_.peek(kBatchBytes); size < kBatchBytes;) {
    Extent extent = Extent::of(rest);
    if (!extent.fits(rest)) [[unlikely]] {
      rest = peek_packet(size);
      extent = Extent::of(rest);
      if (rest.empty()) break;
      // The wrong length may be an earlier one.
      if (!extent.fits(rest)) return checks_all ? size : measure(true);
    }
    if (checks_all || extent.body >= kLargeBytes || size + extent.size() >= kBatchBytes) {
      Packet packet;
      if (!packet.parse(extent.body_in(rest))) return checks_all ? size : measure(true);
      if (packet.is_compressed()) return size + extent.size();
    }
    size += extent.size();
    rest.remove_prefix(extent.size());
  }
  return size;
}

Damage PacketSource::pass_damage() {
  const std::string_view bytes = peek_packet(0);
  const Extent extent = Extent::of(bytes);
  const bool is_short = bytes.starts_with(Extent::kTag) &&
                        (bytes.size() < kHeaderBytes || extent.body >= bytes.size() - 1 ||
                         (extent.body != 0 && !extent.fits(bytes)));
  was_damaged_ = true;
  for (size_t skipped = 1; skipped != 0;) {
    input_.skip(skipped);
    // Enough for two packets, so that only the end of the file can cut a run short.
    skipped = doubtful_bytes(input_.peek(2 * kLargestAfterDamage));
  }
  if (extent.body > limits::kEventBytes) return Damage::kHugePacket;
  return is_short && input_.peek(1).empty() ? Damage::kCut : Damage::kData;
}

}  // namespace weft::pftrace
