#include "capture/programs/mapped_buffer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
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

/// Buffers are the only files that we map, so it is one of them that has no such page any more.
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

void survive_truncation() {
  struct sigaction action{};
  action.sa_sigaction = replace_missing_page;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace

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
      cursor.read<uint64_t>() == kBufferMagic && cursor.read<uint32_t>() == kBufferVersion;
  const auto slots = cursor.read<uint32_t>();
  if (!known || slots < kMinSlots || slots > kMaxSlots ||
      file_.size() != Buffer::bytes_for(slots)) {
    throw Error(path + " is no buffer");
  }
  survive_truncation();
  void* base = mmap(nullptr, Buffer::bytes_for(slots), PROT_READ | PROT_WRITE, MAP_SHARED,
                    file_.descriptor(), 0);
  if (base == MAP_FAILED) throw system_error("cannot map " + path);
  buffer_ = Buffer(base, slots);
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

bool MappedBuffer::is_whole() const {
  return file_.size() >= Buffer::bytes_for(buffer_.slot_count());
}

bool MappedBuffer::claim() const {
  uint32_t& recorder = buffer_.control().orders.recorder;
  const uint32_t other = load<kOrdered>(recorder);
  return !process_is_running(static_cast<pid_t>(other)) &&
         replace(recorder, other, static_cast<uint32_t>(getpid()));
}

bool MappedBuffer::reserve(uint32_t slots) const {
  // As a program does, we leave a quarter of what is free.
  const uint64_t bytes = uint64_t{slots} * kSlotBytes;
  struct statvfs space{};
  if (fstatvfs(file_.descriptor(), &space) == 0 && space.f_blocks != 0 &&
      bytes > uint64_t{space.f_bavail} * space.f_frsize / 4 * 3) {
    return false;
  }
  if (fallocate(file_.descriptor(), 0, 0, static_cast<off_t>(buffer_.offset_of(slots))) != 0)
    return false;
  // Clears the pages, which leaves the program only the mapping of each. Old kernels lack it.
  madvise(buffer_.base(), buffer_.offset_of(slots), MADV_POPULATE_WRITE);
  return true;
}

void MappedBuffer::wake(const Announcement& announcement) const {
  BufferHeader& header = buffer_.header();
  Control& control = buffer_.control();
  stop_recording(buffer_, static_cast<uint64_t>(now()));
  for (uint32_t index = 0; index < buffer_.slot_count(); ++index) park_slot(buffer_, index);

  uint32_t slots = std::min(announcement.settings.slot_count, buffer_.slot_count());
  for (; !reserve(slots); slots = std::max(slots / 2, kMinSlots)) {
    if (slots == kMinSlots) throw system_error("cannot reserve memory for " + file_.name(), ENOSPC);
  }

  // Its threads still have chunks on the clock of an earlier capture.
  const uint64_t earlier_clock = load<kRelaxed>(header.settings.clock);
  Settings settings = announcement.settings;
  if (earlier_clock != 0) settings.clock = earlier_clock;
  header.settings = settings;
  std::ranges::fill(header.tallies, Tally{});
  control.orders = announcement.orders;
  control.start_events = control.stop_events = control.stop_frame = control.requests_refused = 0;
  control.paused = control.succeeded = control.triggered_in_vain = 0;
  control.farewell[0] = '\0';
  store<kOrdered>(control.requests_taken, load<kOrdered>(control.requests_made));

  int64_t available = 0;
  for (uint32_t index = 0; index < buffer_.slot_count(); ++index) {
    Slot& slot = buffer_.slot(index);
    slot.saved_words = slot.staged_words = 0;
    if (index < slots && replace(slot.state, kParked, kFree)) ++available;
  }
  store<kOrdered>(header.slots_in_use, slots);
  store<kOrdered>(header.available, available);
}

void MappedBuffer::put_to_sleep() const {
  store<kOrdered>(buffer_.header().available, 0);
  for (uint32_t first = 0, end = 0; first < buffer_.slot_count(); first = ++end) {
    while (end < buffer_.slot_count() && park_slot(buffer_, end)) ++end;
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
  // A program that exits from here on removes the file itself.
  const bool reusable = load<kRelaxed>(control.reusable) != 0;
  if (reusable && load<kOrdered>(control.exited) == 0 && has_writer()) return;
  place_.remove();
  if (reusable) rmdir(place_.folder->name().c_str());
}

}  // namespace weft
