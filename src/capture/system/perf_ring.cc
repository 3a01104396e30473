#include "capture/system/perf_ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ctime>

#include "base/error.h"
#include "base/units.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

constexpr std::string_view kCannotOpen = "cannot open a perf event";

/// More than the largest record, together with the one that tells of a loss.
constexpr uint64_t kRoomForRecord = 128;

size_t page_bytes() { return static_cast<size_t>(getpagesize()); }

}  // namespace

File open_perf_event(perf_event_attr event, pid_t tid, uint32_t cpu) {
  return {
      static_cast<int>(syscall(SYS_perf_event_open, &event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)),
      "perf"};
}

perf_event_attr plain_perf_event() {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_DUMMY;
  event.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  event.sample_id_all = 1;
  event.exclude_kernel = event.exclude_hv = 1;
  event.use_clockid = 1;
  event.clockid = CLOCK_BOOTTIME;
  return event;
}

std::vector<PerfRing> PerfRing::open_all(uint64_t wanted_bytes) {
  std::vector<uint32_t> cpus = numbered_entries("/sys/devices/system/cpu", "cpu");
  if (cpus.empty()) throw Error("cannot list the CPUs in /sys/devices/system/cpu");
  std::vector<PerfRing> rings;
  for (const uint32_t cpu : cpus) {
    File event = open_perf_event(plain_perf_event(), 0, cpu);
    if (event.descriptor() >= 0) {
      rings.push_back(PerfRing(cpu, std::move(event)));
    } else if (errno != ENODEV) {
      throw system_error(kCannotOpen);
    }
  }
  auto size = static_cast<size_t>(std::clamp<uint64_t>(wanted_bytes, page_bytes(), kGiB));
  for (size = std::bit_floor(size);; size /= 2) {
    if (std::ranges::all_of(rings, [&](PerfRing& ring) { return ring.map(size); })) return rings;
    if (size == page_bytes()) throw system_error("cannot map perf's buffer");
    for (PerfRing& ring : rings) ring.map_.reset();
  }
}

bool PerfRing::map(size_t data_bytes) {
  const size_t size = page_bytes() + data_bytes;
  void* map = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event_.descriptor(), 0);
  if (map == MAP_FAILED) return false;
  map_ = {static_cast<perf_event_mmap_page*>(map), [size](void* start) { munmap(start, size); }};
  data_bytes_ = data_bytes;
  return true;
}

File PerfRing::follow(pid_t tid, const perf_event_attr& event) const {
  File file = open_perf_event(event, tid, cpu_);
  if (file.descriptor() < 0 ||
      ioctl(file.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, event_.descriptor()) != 0) {
    throw system_error(kCannotOpen);
  }
  return file;
}

size_t PerfRing::room_bytes() const {
  const uint64_t head = __atomic_load_n(&map_->data_head, __ATOMIC_RELAXED);
  return data_bytes_ - static_cast<size_t>(head - map_->data_tail);
}

double PerfRing::fill() const {
  return 1 - static_cast<double>(room_bytes()) / static_cast<double>(data_bytes_);
}

const std::byte* PerfRing::data() const {
  return reinterpret_cast<const std::byte*>(map_.get()) + page_bytes();
}

/// Records are whole words, so a header is never split.
size_t PerfRing::record_bytes(uint64_t position) const {
  return reinterpret_cast<const perf_event_header*>(data() + position % data_bytes_)->size;
}

void PerfRing::copy(uint64_t position, size_t size, std::vector<std::byte>& bytes) const {
  const auto start = static_cast<size_t>(position % data_bytes_);
  const size_t before_wrap = std::min(size, data_bytes_ - start);
  bytes.insert(bytes.end(), data() + start, data() + start + before_wrap);
  bytes.insert(bytes.end(), data(), data() + (size - before_wrap));
}

std::span<const std::byte> PerfRing::peek() {
  const uint64_t tail = map_->data_tail;
  if (__atomic_load_n(&map_->data_head, __ATOMIC_ACQUIRE) == tail) return {};
  const auto start = static_cast<size_t>(tail % data_bytes_);
  const size_t size = record_bytes(tail);
  if (start + size <= data_bytes_) return {data() + start, size};
  if (joined_.empty()) copy(tail, size, joined_);
  return joined_;
}

void PerfRing::pop() {
  joined_.clear();
  const uint64_t tail = map_->data_tail;
  __atomic_store_n(&map_->data_tail, tail + record_bytes(tail), __ATOMIC_RELEASE);
}

bool PerfRing::take(std::vector<std::byte>& bytes) {
  const uint64_t head = __atomic_load_n(&map_->data_head, __ATOMIC_ACQUIRE);
  const uint64_t tail = map_->data_tail;
  copy(tail, static_cast<size_t>(head - tail), bytes);
  __atomic_store_n(&map_->data_tail, head, __ATOMIC_RELEASE);
  return head - tail + kRoomForRecord > data_bytes_;
}

void PerfRing::glance_at_samples(uint64_t& position,
                                 const std::function<void(uint32_t, uint32_t)>& visit) const {
  position = std::max<uint64_t>(position, __atomic_load_n(&map_->data_tail, __ATOMIC_ACQUIRE));
  const uint64_t head = __atomic_load_n(&map_->data_head, __ATOMIC_ACQUIRE);
  while (position < head && record_bytes(position) != 0) {
    const auto* header =
        reinterpret_cast<const perf_event_header*>(data() + position % data_bytes_);
    const auto* ids =
        reinterpret_cast<const uint32_t*>(data() + (position + sizeof *header) % data_bytes_);
    if (header->type == PERF_RECORD_SAMPLE) visit(ids[0], ids[1]);
    position += header->size;
  }
  position = head;
}

}  // namespace weft
