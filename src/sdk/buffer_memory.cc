#include "sdk/buffer_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "format/ring.h"
#include "sdk/address_space.h"
#include "sdk/catalogue.h"
#include "sdk/futex.h"
#include "sdk/prctl.h"
#include "sdk/requests.h"
#include "sdk/system.h"

namespace weft::sdk {
namespace {

using namespace format;

constexpr int kAccess = PROT_READ | PROT_WRITE;
constexpr size_t kSmallestPage = 4096;
constexpr size_t kNamesAt = offsetof(BufferPrefix, names);
/// So many bytes of names have memory from the start.
constexpr size_t kFirstNameBytes = 16384;
/// So many are mapped where address space is short, or have memory in a sandbox.
constexpr size_t kFewNameBytes = kLargestPage;
constexpr uint32_t kStockSlots = 128;

Commons unused_commons;
Commons* current_commons = &unused_commons;
bool commons_is_mapped;

size_t mapped_name_bytes;
size_t present_name_bytes;

template <typename T>
T least(T one, T other) {
  return one < other ? one : other;
}

/// Calls `visit` for each stretch of the buffer that is mapped.
template <typename Visit>
void for_each_mapping(const Buffer& buffer, Visit visit) {
  char* base = static_cast<char*>(buffer.base());
  visit(base, kNamesAt + mapped_name_bytes);
  visit(base + sizeof(BufferPrefix), Buffer::bytes_for(buffer.slot_count()) - sizeof(BufferPrefix));
}

uint64_t free_bytes(int file) {
  struct statvfs space{};
  if (fstatvfs(file, &space) != 0 || space.f_blocks == 0) return UINT64_MAX;
  return uint64_t{space.f_bavail} * space.f_frsize;
}

uint32_t slots_within(uint64_t bytes, uint32_t most) {
  const uint64_t slots = bytes / (kSlotBytes + sizeof(Slot));
  return slots < kMinSlots ? kMinSlots : static_cast<uint32_t>(least<uint64_t>(slots, most));
}

/// How large the file may be, and how much of its names we map. False if nothing fits.
bool fit_limits(uint64_t lockable_bytes, bool locks, uint32_t& slots) {
  if (locks) slots = slots_within(lockable_bytes, slots);
  const uint64_t room = spare_address_space(locks);
  slots = slots_within(least<uint64_t>(room / 16, SIZE_MAX / 4), slots);
  const bool is_tight =
      least(room / 16, locks ? lockable_bytes / 4 : UINT64_MAX) < sizeof(BufferPrefix);
  mapped_name_bytes = is_tight ? kFewNameBytes : sizeof BufferPrefix::names;
  const uint64_t unmapped = sizeof BufferPrefix::names - mapped_name_bytes;
  errno = ENOMEM;
  if (Buffer::bytes_for(slots) - unmapped > room / 4 * 3) return false;

  // Going past this limit raises SIGXFSZ.
  rlimit size{};
  if (getrlimit(RLIMIT_FSIZE, &size) != 0 || size.rlim_cur >= Buffer::bytes_for(slots)) return true;
  errno = EFBIG;
  if (size.rlim_cur < Buffer::bytes_for(kMinSlots)) return false;
  slots = slots_within(size.rlim_cur - sizeof(BufferPrefix) - kSmallestPage, slots);
  return true;
}

struct Stretch {
  uint64_t offset;
  uint64_t bytes;
};

/// Gives memory to what is touched unasked, and to the first `reserved` slots. `spare` is what the
/// commons had when the size was chosen.
bool reserve(int file, uint32_t slots, uint32_t reserved, int32_t spare, bool takes_all,
             bool locks) {
  present_name_bytes =
      takes_all ? mapped_name_bytes : least(catalogue_bytes() + kFirstNameBytes, mapped_name_bytes);
  const Stretch stretches[] = {
      {0, offsetof(BufferPrefix, padding)},
      {offsetof(BufferPrefix, gates), kListeningGate + 1},
      {offsetof(BufferPrefix, name_offsets),
       sizeof BufferPrefix::name_offsets + present_name_bytes},
      {sizeof(BufferPrefix), uint64_t{reserved} * sizeof(Slot)},
      {Buffer(nullptr, slots).offset_of(0), uint64_t{reserved} * kSlotBytes}};
  uint64_t total = 0;
  for (const Stretch& stretch : stretches) total += stretch.bytes;

  // Locking gives memory to all that is mapped, so such a program pays for all of it now.
  if (locks) total = Buffer::bytes_for(slots) - (sizeof BufferPrefix::names - mapped_name_bytes);

  const auto cost = static_cast<int32_t>(total / kSlotBytes + 1);
  errno = ENOSPC;
  if (!locks || takes_all || slots == kMinSlots) {
    spare = fetch_add(commons().spare_slots, -cost);
  } else if (!replace(commons().spare_slots, spare, spare - cost)) {
    return false;
  }
  // A program that asks for all of it has chosen for itself.
  bool has_memory = takes_all || (spare - cost >= -load<kRelaxed>(commons().overdraft_slots) &&
                                  total <= free_bytes(file) / 3);
  for (const auto [offset, bytes] : stretches) {
    has_memory = has_memory && (bytes == 0 || fallocate(file, 0, static_cast<off_t>(offset),
                                                        static_cast<off_t>(bytes)) == 0);
  }
  if (!has_memory) fetch_add(commons().spare_slots, cost);
  return has_memory;
}

bool map_file(int file, uint32_t slots, uint32_t populated, Buffer& buffer) {
  void* base = mmap(nullptr, Buffer::bytes_for(slots), kAccess, MAP_SHARED, file, 0);
  if (base == MAP_FAILED) return false;
  buffer = Buffer(base, slots);
  // If this fails, the pages are mapped one by one as they are written.
  if (populated != 0) {
    [[maybe_unused]] const void* same = mmap(base, buffer.offset_of(populated), kAccess,
                                             MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0);
  }
  if (const size_t unused = sizeof BufferPrefix::names - mapped_name_bytes; unused != 0)
    munmap(static_cast<char*>(base) + kNamesAt + mapped_name_bytes, unused);
  return true;
}

bool size_and_map(int file, BufferSize wanted, bool locks, Buffer& buffer) {
  // All that a program may ask for; it might need shared memory of its own.
  const uint64_t most_bytes = free_bytes(file) / 4 * 3;
  const int32_t spare = load<kRelaxed>(commons().spare_slots);
  const uint64_t share_bytes = spare > 0 ? static_cast<uint64_t>(spare) * kSlotBytes / 4 : 0;
  uint32_t slots = wanted.slot_count;
  if (!fit_limits(wanted.reserves_all ? most_bytes : share_bytes, locks, slots)) return false;

  uint32_t limit = least(wanted.slot_limit, slots);
  if (wanted.reserves_all)
    limit = slots_within(most_bytes - least<uint64_t>(most_bytes, sizeof(BufferPrefix)), limit);
  const uint32_t reserved = wanted.reserves_all ? limit : least(limit, kLeadSlots);
  if (ftruncate(file, static_cast<off_t>(Buffer::bytes_for(slots))) != 0 ||
      !reserve(file, slots, reserved, spare, wanted.reserves_all, locks) ||
      !map_file(file, slots, wanted.reserves_all ? reserved : 0, buffer)) {
    return false;
  }
  init_slots(buffer, limit, reserved);
  buffer.control().may_lock = locks ? 1 : 0;
  return true;
}

void choose_commons(int file, int commons_file, uint32_t neighbours) {
  void* shared = commons_file < 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(Commons), kAccess, MAP_SHARED, commons_file, 0);
  commons_is_mapped = shared != MAP_FAILED;
  // Without the capture's commons, a buffer has its own, which a recorder sets once it has seen it.
  // Until then it gets 1/2 of an eighth of what is free, the next 1/6, then 1/12: an eighth in all.
  const uint64_t place = uint64_t{neighbours} + 1;
  const auto spare = static_cast<int32_t>(
      least<uint64_t>(free_bytes(file) / 8 / (place * (place + 1)) / kSlotBytes, kMaxSlots));
  unused_commons = {.spare_slots = spare, .overdraft_slots = kMaxSlots};
  current_commons = commons_is_mapped ? static_cast<Commons*>(shared) : &unused_commons;
}

/// Returns its address if it had a mapping of its own.
Commons* leave_commons() {
  Commons* left = exchange(current_commons, &unused_commons);
  return exchange(commons_is_mapped, false) ? left : nullptr;
}

bool give_memory(const void* start, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  for (uintptr_t page = first - first % kSmallestPage; page < first + bytes;
       page += kSmallestPage) {
    if (is_confined() || !wake_futex(reinterpret_cast<const void*>(page), 0)) return false;
  }
  return true;
}

}  // namespace

bool map_buffer(int file, int commons_file, BufferSize wanted, Buffer& buffer) {
  choose_commons(file, commons_file, wanted.neighbours);
  const bool locks = may_lock_memory();
  // Others that start at the same moment may have taken the share that it was sized for.
  bool is_mapped = false;
  for (int attempts = locks ? 32 : 1; attempts > 0 && !is_mapped; --attempts)
    is_mapped = size_and_map(file, wanted, locks, buffer);
  if (!is_mapped) {
    const int error = errno;
    if (Commons* mapping = leave_commons()) munmap(mapping, sizeof(Commons));
    errno = error;
  } else if (!commons_is_mapped) {
    current_commons = &(buffer.control().commons = unused_commons);
  }
  return is_mapped;
}

void unmap_buffer(const Buffer& buffer) {
  if (Commons* mapping = leave_commons()) munmap(mapping, sizeof(Commons));
  for_each_mapping(buffer, munmap);
}

void replace_buffer(const Buffer& buffer) {
  if (Commons* mapping = leave_commons()) map_private(mapping, sizeof(Commons));
  for_each_mapping(buffer, map_private);
}

void map_private(void* address, size_t bytes) {
  // Replacing a whole mapping needs no new resources.
  [[maybe_unused]] const void* same =
      mmap(address, bytes, kAccess, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

Commons& commons() { return *load<kRelaxed>(current_commons); }

bool give_memory_to_slot(const Buffer& buffer, uint32_t index) {
  int32_t& spare = commons().spare_slots;
  if (is_confined()) return false;
  // One that may lock has paid for all its slots.
  if (load<kRelaxed>(spare) > 0 || load<kRelaxed>(buffer.control().may_lock) != 0) {
    fetch_add(spare, -1);
    if (give_memory(&buffer.slot(index), sizeof(Slot)) &&
        give_memory(buffer.slot_words(index), kSlotBytes)) {
      return true;
    }
    // The folder has filled since the recorder last looked.
    store<kRelaxed>(spare, 0);
  }
  uint32_t& starved = buffer.control().starved;
  if (load<kRelaxed>(starved) == 0 && exchange(starved, 1) == 0) wake_recorder();
  return false;
}

bool give_memory_to_names(const Buffer& buffer, size_t end_word) {
  const size_t bytes = end_word * sizeof(Word);
  const size_t present = load<kAcquire>(present_name_bytes);
  if (bytes <= present) return true;
  const char* names = reinterpret_cast<const char*>(buffer.prefix().names);
  if (bytes > mapped_name_bytes || !give_memory(names + present, bytes - present)) return false;
  raise_to(present_name_bytes, (bytes + kSmallestPage - 1) / kSmallestPage * kSmallestPage);
  return true;
}

void stock_up(const Buffer& buffer) {
  store<kOrdered>(buffer.control().has_confined, 1);
  give_memory_to_names(buffer, kFewNameBytes / sizeof(Word));
  const uint32_t end = least(buffer.slots_in_use() + kStockSlots, buffer.slot_limit());
  uint32_t index = buffer.slots_reserved();
  while (index < end && (index < buffer.slots_in_use() || give_memory_to_slot(buffer, index)))
    ++index;
  raise_to(buffer.control().slots_reserved, index);
  wake_recorder();
}

}  // namespace weft::sdk
