#include "sdk/buffer_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <weft/weft.h>

#include "format/counter.h"
#include "format/ring.h"
#include "sdk/gates.h"
#include "sdk/requests.h"
#include "sdk/system.h"

namespace weft::sdk {
namespace {

using namespace format;

constexpr uint32_t kRingFileSlots = 512;

// Too large for a small stack.
Announcement announcement;
Path scratch_path;

size_t read_file(int folder, const char* name, void* bytes, size_t size) {
  const Descriptor file(folder, name, O_RDONLY);
  const ssize_t count = file < 0 ? 0 : read(file, bytes, size);
  return count < 0 ? 0 : static_cast<size_t>(count);
}

void describe_process(ProcessInfo& process) {
  process.pid = static_cast<uint64_t>(getpid());
  strncpy(process.name, program_invocation_short_name, sizeof process.name - 1);

  const size_t length =
      read_file(AT_FDCWD, "/proc/self/cmdline", process.command, sizeof process.command - 1);
  for (size_t i = 0; i + 1 < length; ++i) {
    if (process.command[i] == '\0') process.command[i] = ' ';
  }

  process.pid_namespace = own_pid_namespace();

  // The start time is the 20th field after the name, which may itself hold spaces.
  char fields[512] = {};
  read_file(AT_FDCWD, "/proc/self/stat", fields, sizeof fields - 1);
  const char* field = strrchr(fields, ')');
  for (int skipped = 0; skipped < 20 && field != nullptr; ++skipped) field = strchr(field + 1, ' ');
  if (field != nullptr) process.start_time = strtoull(field, nullptr, 10);
}

/// Not all that is free, because the program may need shared memory of its own.
uint64_t affordable_bytes(int file) {
  struct statvfs space{};
  if (fstatvfs(file, &space) != 0 || space.f_blocks == 0) return UINT64_MAX;
  return uint64_t{space.f_bavail} * space.f_frsize / 4 * 3;
}

uint32_t halved(uint32_t slots) {
  return slots == kMinSlots || slots / 2 > kMinSlots ? slots / 2 : kMinSlots;
}

/// Maps `slots`, of which the first `in_use` are reserved and present from now on, so that no
/// event meets a page fault or SIGBUS.
bool map_buffer(int file, uint32_t slots, uint32_t in_use, Buffer& buffer) {
  const uint64_t bytes = Buffer::bytes_for(slots);
  const uint64_t reserved = Buffer(nullptr, slots).offset_of(in_use);
  // Going past this limit raises SIGXFSZ.
  rlimit limit{};
  errno = ENOSPC;
  if ((getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) || bytes > SIZE_MAX / 4 ||
      reserved > affordable_bytes(file) || ftruncate(file, static_cast<off_t>(bytes)) != 0 ||
      fallocate(file, 0, 0, static_cast<off_t>(reserved)) != 0) {
    return false;
  }
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  void* base = mmap(nullptr, bytes, kAccess, MAP_SHARED, file, 0);
  if (base == MAP_FAILED) return false;
  if (in_use != 0 &&
      mmap(base, reserved, kAccess, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) == MAP_FAILED) {
    munmap(base, bytes);
    return false;
  }
  buffer = Buffer(base, slots);
  init_slots(buffer, in_use);
  return true;
}

/// With as many of the announced slots as there is room for, and parked ones up to `least_slots`.
bool map_largest(int file, uint32_t least_slots, Buffer& buffer) {
  for (uint32_t slots = announcement.settings.slot_count; slots >= kMinSlots;
       slots = halved(slots)) {
    if (map_buffer(file, slots < least_slots ? least_slots : slots, slots, buffer)) return true;
  }
  return false;
}

void init_header(const Buffer& buffer, bool recording) {
  BufferHeader& header = buffer.header();
  header.magic = kBufferMagic;
  header.version = kBufferVersion;
  header.slot_count = buffer.slot_count();
  header.recording = recording && (announcement.orders.flags & kNotStarted) == 0 ? 1 : 0;
  header.settings = announcement.settings;
  if (!kHasCounter) header.settings.clock = kTraceClock;
  buffer.control().orders = announcement.orders;
  describe_process(header.process);
  header.process.join_ticks =
      header.settings.clock == kCounterClock ? read_counter() : weft_now_ns();
}

/// Gives a finished buffer its name, under which others look for it.
bool publish(int file, int folder, const char* name, const char* final_name, const Buffer& buffer) {
  if (share_gates(file) && renameat(folder, name, folder, final_name) == 0) {
    wake_recorder(buffer);
    return true;
  }
  unshare_gates();
  munmap(buffer.base(), Buffer::bytes_for(buffer.slot_count()));
  return false;
}

bool is_understood(ssize_t announcement_size) {
  const Settings& settings = announcement.settings;
  return announcement_size >= static_cast<ssize_t>(sizeof settings) &&
         settings.magic == kSettingsMagic && settings.version == kBufferVersion &&
         settings.slot_count <= kMaxSlots;
}

ssize_t read_announcement(int file) {
  memset(&announcement, 0, sizeof announcement);
  return read(file, &announcement, sizeof announcement);
}

bool belongs_to(int file, uid_t user, mode_t forbidden) {
  struct stat status{};
  return file >= 0 && fstat(file, &status) == 0 && status.st_uid == user &&
         (status.st_mode & forbidden) == 0;
}

bool hear_system_capture(const char* runtime_folder, uid_t user) {
  scratch_path.set("%s/%s%u%s", runtime_folder, kUserPrefix, user, kAnnouncementSuffix);
  const Descriptor file(AT_FDCWD, scratch_path.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return belongs_to(file, user, 022) && is_understood(read_announcement(file)) &&
         signal_recorder(announcement.orders, own_pid_namespace(), 0);
}

/// "PID-TIME", and then `suffix`.
struct FileName {
  FileName() {
    snprintf(stem, sizeof stem, "%d-%llx", getpid(),
             static_cast<unsigned long long>(weft_now_ns()));
  }
  const char* with(const char* suffix) {
    snprintf(whole, sizeof whole, "%s%s", stem, suffix);
    return whole;
  }

  char stem[40];
  char whole[80];
};

/// A process that ends without exit() leaves its buffer, and a server may fork very many such.
void remove_orphaned_buffers(int folder) {
  const Descriptor listing(folder, ".", O_RDONLY);
  alignas(dirent64) char entries[1024];
  for (ssize_t size = 0; (size = getdents64(listing, entries, sizeof entries)) > 0;) {
    for (const char* next = entries; next < entries + size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(next);
      next += entry.d_reclen;
      if (entry.d_type != DT_REG || strchr(entry.d_name, '.') == nullptr) continue;
      const Descriptor file(folder, entry.d_name, O_RDONLY);
      uint32_t recorder = 0;
      if (flock(file, LOCK_EX | LOCK_NB) == 0 &&
          pread(file, &recorder, sizeof recorder, offsetof(BufferPrefix, control.orders.recorder)) >
              0 &&
          recorder == 0) {
        unlinkat(folder, entry.d_name, 0);
      }
    }
  }
}

bool create_in_users_folder(int folder, const ReusableBuffer& wanted, FileName& name,
                            Buffer& buffer) {
  remove_orphaned_buffers(folder);
  const Descriptor file(folder, name.stem, O_RDWR | O_CREAT | O_EXCL);
  if (file < 0) return false;
  bool mapped = flock(file, LOCK_SH) == 0;
  const bool announced = mapped && wanted.is_public &&
                         (hear_system_capture(wanted.runtime_folder, geteuid()) ||
                          hear_system_capture(wanted.runtime_folder, 0)) &&
                         map_largest(file, wanted.slot_count, buffer);
  if (!announced) {
    memset(&announcement, 0, sizeof announcement);
    mapped = mapped && map_buffer(file, wanted.slot_count, 0, buffer);
  }
  if (mapped) {
    init_header(buffer, announced);
    buffer.control().reusable = 1;
    const char* suffix = wanted.is_public ? kBufferSuffix : kPrivateSuffix;
    if (publish(file, folder, name.stem, name.with(suffix), buffer)) {
      // A recorder looks a last time after it has withdrawn its announcement, and may have missed
      // us.
      if (announced && access(scratch_path.text, F_OK) != 0) {
        stop_recording(buffer, weft_now_ns());
        store<kOrdered>(buffer.control().orders.recorder, 0);
      }
      return true;
    }
  }
  const int error = errno;
  unlinkat(folder, name.stem, 0);
  errno = error;
  return false;
}

}  // namespace

void map_private(void* address, size_t bytes) {
  // Replacing a whole mapping needs no new resources.
  [[maybe_unused]] const void* same =
      mmap(address, bytes, PROT_READ | PROT_WRITE,
           MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool create_buffer(const char* capture_folder, Buffer& buffer) {
  const Descriptor folder(AT_FDCWD, capture_folder, O_PATH | O_DIRECTORY);
  const ssize_t size =
      folder < 0 ? 0 : read_announcement(Descriptor(folder, kSettingsFile, O_RDONLY));
  if (size <= 0) return false;

  FileName name;
  const Descriptor file(folder, name.stem, O_RDWR | O_CREAT | O_EXCL);
  if (file < 0) return false;
  errno = EPROTONOSUPPORT;
  if (is_understood(size) && flock(file, LOCK_SH) == 0 && map_largest(file, 0, buffer)) {
    init_header(buffer, true);
    if (publish(file, folder, name.stem, name.with(kBufferSuffix), buffer)) return true;
  }
  char suffix[24];
  snprintf(suffix, sizeof suffix, "-%d%s", errno, kFailureSuffix);
  [[maybe_unused]] const int emptied = ftruncate(file, 0);
  renameat(folder, name.stem, folder, name.with(suffix));
  return false;
}

bool create_reusable_buffer(const ReusableBuffer& wanted, Buffer& buffer, char* path) {
  // Whoever empties the folder removes it, which may happen under our hands.
  for (int attempt = 0; attempt < 4; ++attempt) {
    const int length =
        snprintf(path, PATH_MAX, "%s/%s%u", wanted.runtime_folder, kUserPrefix, geteuid());
    FileName name;
    if (length + sizeof name.whole >= PATH_MAX || (mkdir(path, 0700) != 0 && errno != EEXIST))
      break;
    const Descriptor folder(AT_FDCWD, path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (folder >= 0) errno = EACCES;
    if (belongs_to(folder, geteuid(), 077) &&
        create_in_users_folder(folder, wanted, name, buffer)) {
      snprintf(path + length, sizeof name.whole + 1, "/%s", name.whole);
      return true;
    }
    // NOLINTNEXTLINE(clang-analyzer-unix.Errno): each way to fail sets it.
    if (errno != ENOENT) break;
  }
  *path = '\0';
  return false;
}

bool create_ring_file(const char* path, Buffer& buffer) {
  memset(&announcement, 0, sizeof announcement);
  // Nobody would sync the cycle counter.
  announcement.settings.mode = Mode::kRing;
  announcement.settings.clock = kTraceClock;
  announcement.settings.slot_count = kRingFileSlots;

  scratch_path.set("%s.%d.partial", path, getpid());
  const Descriptor file(AT_FDCWD, scratch_path.text, O_RDWR | O_CREAT | O_EXCL, 0666);
  if (file < 0) return false;
  if (flock(file, LOCK_SH) == 0 && map_largest(file, 0, buffer)) {
    init_header(buffer, true);
    if (publish(file, AT_FDCWD, scratch_path.text, path, buffer)) return true;
  }
  const int error = errno;
  unlink(scratch_path.text);
  errno = error;
  return false;
}

}  // namespace weft::sdk
