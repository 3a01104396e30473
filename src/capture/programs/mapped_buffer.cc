#include "capture/programs/mapped_buffer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/byte_cursor.h"
#include "base/error.h"
#include "base/processes.h"
#include "format/ring.h"

namespace weft {
namespace {

using namespace format;

/// We map only what programs share with us, so it is such a file that has no such page.
void replace_missing_page(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const int saved_errno = errno;
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  char* address = static_cast<char*>(fault->si_addr);
  char* page = address - reinterpret_cast<uintptr_t>(address) % page_bytes;
  if (fault->si_code != BUS_ADRERR ||
      mmap(page, page_bytes, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
           0) == MAP_FAILED) {
    std::signal(SIGBUS, SIG_DFL);
    std::raise(SIGBUS);
  }
  errno = saved_errno;
}

}  // namespace

void* map_shared(const File& file, size_t bytes) {
  struct sigaction action{};
  action.sa_sigaction = replace_missing_page;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
  void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (base == MAP_FAILED) throw system_error("cannot map " + file.name());
  return base;
}

MappedBuffer::MappedBuffer(BufferPlace place) : place_(std::move(place)) {
  const std::string path = place_.folder->name() + "/" + place_.name;
  file_ = File(openat(place_.folder->descriptor(), place_.name.c_str(),
                      O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC),
               path);
  struct stat status{};
  if (file_.descriptor() < 0 || fstat(file_.descriptor(), &status) != 0)
    throw system_error("cannot open " + path);
  // A second link could make us write to somebody else's file.
  if (!S_ISREG(status.st_mode) || status.st_nlink > 1) throw Error(path + " is no buffer");
  owner_ = status.st_uid;

  std::byte start[offsetof(BufferHeader, recording)] = {};
  ByteCursor cursor(std::span(start, file_.read_at(0, start)));
  const bool known =
      cursor.read<uint64_t>() == kBufferMagic && cursor.read<uint32_t>() <= kBufferVersion;
  const auto slots = cursor.read<uint32_t>();
  if (!known || slots < kMinSlots || slots > kMaxSlots ||
      file_.size() != Buffer::bytes_for(slots)) {
    throw Error(path + " is no buffer");
  }
  buffer_ = Buffer(map_shared(file_, Buffer::bytes_for(slots)), slots);
}

MappedBuffer::MappedBuffer(MappedBuffer&& other) noexcept
    : place_(std::move(other.place_)),
      file_(std::move(other.file_)),
      owner_(other.owner_),
      buffer_(std::exchange(other.buffer_, {})) {}

MappedBuffer::~MappedBuffer() {
  if (buffer_.base() != nullptr) munmap(buffer_.base(), Buffer::bytes_for(buffer_.slot_count()));
}

bool MappedBuffer::has_writer() const {
  // Another recorder may ask too, and must not take our lock for the program's.
  return flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0 ||
         flock(file_.descriptor(), LOCK_UN) != 0;
}

bool MappedBuffer::has_presence() const {
  struct flock lock{.l_type = F_WRLCK};
  return fcntl(file_.descriptor(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

uint64_t MappedBuffer::bytes_taken() const {
  struct stat status{};
  return fstat(file_.descriptor(), &status) == 0
             ? static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE
             : 0;
}

uint64_t MappedBuffer::bytes_promised() const {
  const uint64_t all = Buffer::bytes_for(buffer_.slot_count());
  return load<kRelaxed>(buffer_.control().may_lock) != 0 ? all - std::min(all, bytes_taken()) : 0;
}

bool MappedBuffer::is_whole() const {
  return file_.size() >= Buffer::bytes_for(buffer_.slot_count());
}

bool MappedBuffer::claim() const {
  uint32_t& recorder = buffer_.control().orders.recorder;
  const uint32_t other = load<kOrdered>(recorder);
  return !process_is_running(static_cast<pid_t>(other)) &&
         replace(recorder, other, static_cast<uint32_t>(getpid()));
}

void MappedBuffer::reserve(uint32_t slots, Commons& commons) const {
  const uint32_t reserved = buffer_.slots_reserved();
  const uint32_t present = std::max(reserved, buffer_.slots_in_use());
  const auto spare =
      static_cast<uint32_t>(std::clamp<int32_t>(load<kRelaxed>(commons.spare_slots), 0, kMaxSlots));
  slots = std::min({slots, buffer_.slot_limit(), present + spare});
  const auto allocate = [this](uint64_t from, uint64_t to) {
    return fallocate(file_.descriptor(), 0, static_cast<off_t>(from),
                     static_cast<off_t>(to - from)) == 0;
  };
  if (slots <= present ||
      !allocate(sizeof(BufferPrefix) + reserved * sizeof(Slot),
                sizeof(BufferPrefix) + slots * sizeof(Slot)) ||
      !allocate(buffer_.offset_of(reserved), buffer_.offset_of(slots))) {
    return;
  }
  fetch_add(commons.spare_slots, -static_cast<int32_t>(slots - present));
  raise_to(buffer_.control().slots_reserved, slots);
}

void MappedBuffer::clear_reserved_pages() const {
  // Old kernels lack this, and the program then clears each page as it first touches it.
  madvise(buffer_.base(), buffer_.offset_of(buffer_.slots_reserved()), MADV_POPULATE_WRITE);
}

void MappedBuffer::wake(const Announcement& announcement) const {
  BufferHeader& header = buffer_.header();
  Control& control = buffer_.control();
  stop_recording(buffer_, static_cast<uint64_t>(now().ns()));
  put_to_sleep();

  // Its threads still have chunks on the clock of an earlier capture.
  const uint64_t earlier_clock = load<kRelaxed>(header.settings.clock);
  Settings settings = announcement.settings;
  if (earlier_clock != 0) settings.clock = earlier_clock;
  header.settings = settings;
  std::ranges::fill(header.tallies, Tally{});
  control.orders = announcement.orders;
  control.start_events = control.stop_events = control.stop_frame = control.requests_refused = 0;
  control.pause_differs = control.succeeded = control.triggered_in_vain = control.starved = 0;
  control.slots_freed = 0;
  control.missed = {};
  ++control.wakings;
  control.farewell[0] = '\0';
  store<kOrdered>(control.requests_taken, load<kOrdered>(control.requests_made));

  store<kOrdered>(header.slots_in_use, 0);
  store<kOrdered>(header.cursor, 0);
  store<kOrdered>(header.available, 0);
  for (uint32_t index = 0; index < buffer_.slots_touched(); ++index) {
    Slot& slot = buffer_.slot(index);
    slot.saved_words = slot.staged_words = 0;
    replace(slot.state, kParked, kFree);
  }
  store<kOrdered>(control.slot_limit, announcement.settings.slot_count);
}

void MappedBuffer::put_to_sleep() const {
  Control& control = buffer_.control();
  store<kOrdered>(control.slot_limit, 0);
  store<kOrdered>(buffer_.header().available, 0);
  raise_to(control.slots_touched, exchange(control.slots_reserved, 0));
  const uint32_t slots = buffer_.slots_touched();
  for (uint32_t first = 0, end = 0; first < slots; first = ++end) {
    while (end < slots && park_slot(buffer_, end)) ++end;
    if (end == first) continue;
    fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(buffer_.offset_of(first)),
              static_cast<off_t>(uint64_t{end - first} * kSlotBytes));
  }
}

void MappedBuffer::release(bool succeeded, std::string_view farewell) const {
  Control& control = buffer_.control();
  control.farewell[farewell.copy(control.farewell, sizeof control.farewell - 1)] = '\0';
  control.succeeded = succeeded ? 1 : 0;
  store<kOrdered>(control.orders.recorder, 0);
  const bool reusable = load<kRelaxed>(control.reusable) != 0;
  const bool is_exiting =
      load<kOrdered>(control.exited) != 0 && load<kOrdered>(control.has_forked) == 0;
  if (reusable && !is_exiting && has_writer()) return;
  place_.remove();
  if (reusable) rmdir(place_.folder->name().c_str());
}

}  // namespace weft
