#include "import/xrt/aie/timer.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <vector>

#include "base/byte_cursor.h"
#include "base/text.h"
#include "import/common/line_source.h"
#include "import/common/repairs.h"
#include "import/xrt/cells.h"

namespace weft::xrt::aie {
namespace {

constexpr size_t kHeaderBytes = 96;
constexpr size_t kPacketHeaderBytes = 32;
constexpr size_t kLargestPacketBytes = kMiB;
constexpr size_t kSampleBytes = 36;
constexpr uint32_t kPacketMagic = 0xc1fc1fc1;
constexpr uint32_t kSampleType = 777;

struct Readings {
  int64_t generation = 0;
  double megahertz = 0;
  std::vector<ClockSync> syncs;

  /// False if it cannot be true.
  bool add(uint64_t before, uint64_t after, uint64_t cycles) {
    constexpr uint64_t kTimerEnd = uint64_t{1} << 56;
    if (before > after || after >= kMaxDuration || cycles >= kTimerEnd) return false;
    syncs.push_back({Ticks{cycles}, Timestamp(static_cast<int64_t>(before)),
                     Timestamp(static_cast<int64_t>(after))});
    return true;
  }
};

ByteCursor look_at(Input& input, size_t bytes) {
  return ByteCursor(std::as_bytes(std::span(input.peek(bytes).substr(0, bytes))));
}

bool read_packet(ByteCursor packet, Readings& readings) {
  ByteCursor header = packet.take(kPacketHeaderBytes);
  bool is_sound = header.read<uint32_t>() == kPacketMagic;
  if (!is_sound) return false;
  header.read<uint32_t>();  // version
  ByteCursor content = packet.take(std::min<size_t>(header.read<uint32_t>(), packet.rest().size()));
  while (content.rest().size() >= kSampleBytes) {
    ByteCursor sample = content.take(kSampleBytes);
    const auto type = sample.read<uint32_t>();
    const auto before = sample.read<uint64_t>();
    const auto after = sample.read<uint64_t>();
    is_sound &= type == kSampleType && readings.add(before, after, sample.read<uint64_t>());
  }
  return is_sound;
}

Readings read_binary(Input& input, TraceBuilder& builder) {
  Repairs repairs(input, builder);
  Readings readings;
  ByteCursor header = look_at(input, kHeaderBytes);
  header.take(64);  // magic, device
  readings.generation = header.read<uint32_t>();
  header.take(12);  // type, version, padding
  readings.megahertz = header.read<double>();
  const size_t packet_bytes = header.read<uint32_t>();
  header.take(4);  // date
  if (header.failed()) {
    repairs.note("truncated_input", input.end_offset());
  } else if (packet_bytes < kPacketHeaderBytes || packet_bytes > kLargestPacketBytes) {
    repairs.note("malformed_event", 0, "the header's packet size");
  } else {
    for (input.skip(kHeaderBytes); !input.peek(1).empty();) {
      const ByteCursor packet = look_at(input, packet_bytes);
      if (packet.rest().size() < packet_bytes) repairs.note("truncated_input", input.end_offset());
      if (!read_packet(packet, readings)) repairs.note("malformed_event", input.offset());
      input.skip(packet.rest().size());
    }
  }
  repairs.report();
  return readings;
}

Readings read_csv(Input& input, TraceBuilder& builder) {
  Repairs repairs(input, builder, Repairs::Places::kLines);
  Readings readings;
  LineSource lines(input);
  while (const auto raw = lines.next()) {
    const std::string line = to_lower(without_padding(*raw));
    if (const size_t colon = line.rfind(':'); colon != line.npos) {
      const std::string_view value = trim(std::string_view(line).substr(colon + 1));
      if (line.starts_with("hardware generation")) {
        readings.generation = parse_as<int64_t>(value).value_or(0);
      } else if (line.starts_with("clock frequency")) {
        std::from_chars(value.data(), value.data() + value.size(), readings.megahertz);
      }
    } else if (!line.empty() && !line.starts_with("timestamp")) {
      Cells cells(line);
      const auto before = parse_as<uint64_t>(cells.next());
      const auto after = parse_as<uint64_t>(cells.next());
      cells.next();  // column
      cells.next();  // row
      const auto cycles = parse_as<uint64_t>(cells.next());
      if (!lines.was_ended() && !raw->ends_with(',')) {
        repairs.note("truncated_input", lines.number());
      } else if (!before || !after || !cycles || !readings.add(*before, *after, *cycles)) {
        repairs.note("malformed_event", lines.number(), *raw);
      }
    }
  }
  repairs.report();
  return readings;
}

/// XRT polls the timer before it resets it, and may go on after the array has stopped. The trace is
/// of the last stretch in which it ran.
std::span<const ClockSync> last_running_stretch(std::span<const ClockSync> syncs) {
  for (size_t end = syncs.size(); end > 0;) {
    size_t begin = end - 1;
    while (begin > 0 && syncs[begin - 1].ticks < syncs[begin].ticks) --begin;
    if (end - begin > 1) return syncs.subspan(begin, end - begin);
    end = begin;
  }
  return syncs.first(syncs.size() == 1 ? 1 : 0);
}

}  // namespace

Timer Timer::read(const std::string& path, TraceBuilder& builder) {
  Input input(path);
  const Readings readings = input.peek(kHeaderBytes).starts_with(kTimestampsMagic)
                                ? read_binary(input, builder)
                                : read_csv(input, builder);
  Timer timer;
  timer.generation_ = readings.generation;
  if (readings.megahertz >= 1 && readings.megahertz <= 1e5) timer.megahertz_ = readings.megahertz;

  const std::span<const ClockSync> syncs = last_running_stretch(readings.syncs);
  builder.count("xrt_aie_timer_sample", std::ssize(readings.syncs));
  builder.count("xrt_aie_timer_sample_unused", std::ssize(readings.syncs) - std::ssize(syncs));
  if (syncs.empty()) return timer;
  timer.first_reading_ = syncs.front().ticks;
  timer.fit_ = ClockFit::from_syncs({syncs.begin(), syncs.end()},
                                    {static_cast<uint64_t>(timer.megahertz_ * 1e6)});
  return timer;
}

Timestamp Timer::time_of(Cycle cycle) const {
  if (fit_) return fit_->to_trace_time(static_cast<Ticks>(cycle));
  const long double ns = static_cast<long double>(cycle) * 1000 / megahertz_;
  return Timestamp(static_cast<int64_t>(std::min<long double>(ns, kMaxDuration)));
}

Clock Timer::describe(StringId name, std::optional<std::pair<Cycle, Cycle>> cycles) const {
  if (!fit_) return {name};
  const auto first = fit_->error_at(cycles ? static_cast<Ticks>(cycles->first) : first_reading_);
  const auto last = cycles ? fit_->error_at(static_cast<Ticks>(cycles->second)) : first;
  return {name, fit_->drift_ppm(), first && last ? std::max(*first, *last) : MaybeInt()};
}

}  // namespace weft::xrt::aie
