#include "sdk/buffer_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/weft.h>

#include "format/counter.h"
#include "sdk/buffer_memory.h"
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

void* presence;

void describe_process(ProcessInfo& process) {
  process.pid = static_cast<uint64_t>(getpid());
  strncpy(process.name, program_invocation_short_name, sizeof process.name - 1);

  const size_t length =
      read_file("/proc/self/cmdline", process.command, sizeof process.command - 1);
  for (size_t i = 0; i + 1 < length; ++i) {
    if (process.command[i] == '\0') process.command[i] = ' ';
  }

  process.pid_namespace = own_pid_namespace();

  // The start time is the 20th field after the name, which may itself hold spaces.
  char fields[512] = {};
  read_file("/proc/self/stat", fields, sizeof fields - 1);
  const char* field = strrchr(fields, ')');
  for (int skipped = 0; skipped < 20 && field != nullptr; ++skipped) field = strchr(field + 1, ' ');
  if (field != nullptr) process.start_time = strtoull(field, nullptr, 10);
}

/// As announced, and with parked slots up to `least_slots`.
bool map_announced(int file, int commons, uint32_t least_slots, uint32_t neighbours,
                   Buffer& buffer) {
  const uint32_t slots = announcement.settings.slot_count;
  return map_buffer(file, commons,
                    {slots < least_slots ? least_slots : slots, slots,
                     (announcement.orders.flags & kReserveAll) != 0, neighbours},
                    buffer);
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
    wake_recorder();
    return true;
  }
  unshare_gates();
  unmap_buffer(buffer);
  return false;
}

void show_presence(int folder, const char* name) {
  const Descriptor file(folder, name, O_RDONLY);
  struct flock lock{.l_type = F_RDLCK};
  if (syscall(kFcntlCall, int{file}, F_OFD_SETLK, &lock) != 0) return;
  void* mapping = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file, 0);
  if (mapping != MAP_FAILED) presence = mapping;
}

bool is_understood(ssize_t announcement_size) {
  const Settings& settings = announcement.settings;
  return announcement_size >= static_cast<ssize_t>(sizeof settings) &&
         settings.magic == kSettingsMagic && settings.version == kBufferVersion &&
         settings.slot_count >= kMinSlots && settings.slot_count <= kMaxSlots;
}

ssize_t read_announcement(int file) {
  memset(&announcement, 0, sizeof announcement);
  return read(file, &announcement, sizeof announcement);
}

bool belongs_to(int file, uid_t user, mode_t forbidden) {
  struct stat status{};
  return file >= 0 && syscall(kFstatCall, file, &status) == 0 && status.st_uid == user &&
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
  char whole[kFileNameBytes];
};

/// As the kernel lists it.
struct FolderEntry {
  uint64_t inode;
  int64_t offset;
  uint16_t bytes;
  uint8_t type;
  char name[256];
};

/// A program cannot remove its buffer as it exits: a sandbox may forbid that by then. The next
/// does. Returns how many files stay.
uint32_t remove_orphaned_buffers(int folder) {
  uint32_t files = 0;
  const Descriptor listing(folder, ".", O_RDONLY);
  alignas(FolderEntry) char entries[1024];
  for (long size = 0;
       (size = syscall(SYS_getdents64, int{listing}, entries, sizeof entries)) > 0;) {
    for (const char* next = entries; next < entries + size;) {
      const auto& entry = *reinterpret_cast<const FolderEntry*>(next);
      next += entry.bytes;
      if (entry.type != DT_REG) continue;
      ++files;
      if (strchr(entry.name, '.') == nullptr) continue;
      const Descriptor file(folder, entry.name, O_RDONLY);
      uint32_t recorder = 0;
      if (flock(file, LOCK_EX | LOCK_NB) == 0 &&
          pread(file, &recorder, sizeof recorder, offsetof(BufferPrefix, control.orders.recorder)) >
              0 &&
          recorder == 0) {
        unlinkat(folder, entry.name, 0);
        --files;
      }
    }
  }
  return files;
}

bool create_in_users_folder(int folder, const ReusableBuffer& wanted, FileName& name,
                            Buffer& buffer) {
  const Descriptor file(folder, name.stem, O_RDWR | O_CREAT | O_EXCL);
  if (file < 0) return false;
  const uint32_t files = remove_orphaned_buffers(folder);
  const uint32_t neighbours = files != 0 ? files - 1 : 0;
  bool mapped = flock(file, LOCK_SH) == 0;
  const bool announced = mapped && wanted.is_public &&
                         (hear_system_capture(wanted.runtime_folder, geteuid()) ||
                          hear_system_capture(wanted.runtime_folder, 0)) &&
                         map_announced(file, -1, wanted.slot_count, neighbours, buffer);
  if (!announced) {
    memset(&announcement, 0, sizeof announcement);
    mapped = mapped && map_buffer(file, -1, {wanted.slot_count, 0, false, neighbours}, buffer);
  }
  if (mapped) {
    init_header(buffer, announced);
    buffer.control().reusable = 1;
    const char* suffix = wanted.is_public ? kBufferSuffix : kPrivateSuffix;
    if (publish(file, folder, name.stem, name.with(suffix), buffer)) {
      // It has no thread that waits for this buffer's bell yet.
      signal_recorder(buffer.control().orders, buffer.header().process.pid_namespace, SIGURG);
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

Joining create_buffer(const char* capture_folder, Buffer& buffer) {
  const Descriptor folder(AT_FDCWD, capture_folder, O_PATH | O_DIRECTORY);
  if (folder < 0) return Joining::kUnreachable;
  ssize_t size = 0;
  if (const Descriptor settings(folder, kSettingsFile, O_RDONLY); settings >= 0)
    size = read_announcement(settings);
  FileName name;
  const Descriptor file(
      size > 0 ? openat(folder, name.stem, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1);
  if (file < 0) return Joining::kUnreachable;

  errno = EPROTONOSUPPORT;
  if (is_understood(size) && flock(file, LOCK_SH) == 0 &&
      map_announced(file, Descriptor(folder, kCommonsFile, O_RDWR), 0, 0, buffer)) {
    init_header(buffer, true);
    if (is_ordered(buffer, kAwaitAtExit)) show_presence(folder, name.stem);
    if (publish(file, folder, name.stem, name.with(kBufferSuffix), buffer)) return Joining::kJoined;
  }
  char suffix[24];
  snprintf(suffix, sizeof suffix, "-%d%s", errno, kFailureSuffix);
  [[maybe_unused]] const int emptied = ftruncate(file, 0);
  renameat(folder, name.stem, folder, name.with(suffix));
  return Joining::kRefused;
}

void withdraw_presence() {
  if (void* mapping = exchange(presence, nullptr)) munmap(mapping, 1);
}

bool create_reusable_buffer(const ReusableBuffer& wanted, Buffer& buffer, char* file_name) {
  static Path path;
  path.set("%s/%s%u", wanted.runtime_folder, kUserPrefix, geteuid());
  // Whoever empties the folder removes it, which may happen under our hands.
  for (int attempt = 0; attempt < 4; ++attempt) {
    if (mkdir(path.text, 0700) != 0 && errno != EEXIST) break;
    const Descriptor folder(AT_FDCWD, path.text, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (folder >= 0) errno = EACCES;
    if (FileName name; belongs_to(folder, geteuid(), 077) &&
                       create_in_users_folder(folder, wanted, name, buffer)) {
      memcpy(file_name, name.whole, sizeof name.whole);
      return true;
    }
    // NOLINTNEXTLINE(clang-analyzer-unix.Errno): each way to fail sets it.
    if (errno != ENOENT) break;
  }
  return false;
}

bool create_ring_file(const char* path, Buffer& buffer) {
  memset(&announcement, 0, sizeof announcement);
  // Nobody would sync the cycle counter.
  announcement.settings.mode = Mode::kRing;
  announcement.settings.clock = kTraceClock;
  announcement.settings.slot_count = kRingFileSlots;
  // Nobody would tell it how much of the disk it may take later.
  announcement.orders.flags = kReserveAll;

  scratch_path.set("%s.%d.partial", path, getpid());
  const Descriptor file(AT_FDCWD, scratch_path.text, O_RDWR | O_CREAT | O_EXCL, 0666);
  if (file < 0) return false;
  if (flock(file, LOCK_SH) == 0 && map_announced(file, -1, 0, 0, buffer)) {
    init_header(buffer, true);
    if (publish(file, AT_FDCWD, scratch_path.text, path, buffer)) return true;
  }
  const int error = errno;
  unlink(scratch_path.text);
  errno = error;
  return false;
}

}  // namespace weft::sdk
