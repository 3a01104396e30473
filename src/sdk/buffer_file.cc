#include "sdk/buffer_file.h"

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

namespace weft::sdk {
namespace {

using namespace format;

class Descriptor {
 public:
  Descriptor(int folder, const char* name, int flags)
      : number_(openat(folder, name, flags | O_CLOEXEC, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  operator int() const { return number_; }

 private:
  int number_;
};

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

  struct stat status{};
  if (stat("/proc/self/ns/pid", &status) == 0) process.pid_namespace = status.st_ino;

  // The start time is the 20th field after the name, which may itself hold spaces.
  char fields[512] = {};
  read_file(AT_FDCWD, "/proc/self/stat", fields, sizeof fields - 1);
  const char* field = strrchr(fields, ')');
  for (int skipped = 0; skipped < 20 && field != nullptr; ++skipped) field = strchr(field + 1, ' ');
  if (field != nullptr) process.start_time = strtoull(field, nullptr, 10);
}

/// Not all that is free, because the program may need shared memory of its own.
uint64_t affordable_bytes(int file) {
  uint64_t bytes = SIZE_MAX / 4;
  struct statvfs space{};
  if (fstatvfs(file, &space) == 0 && space.f_blocks != 0) {
    const uint64_t share = uint64_t{space.f_bavail} * space.f_frsize / 4 * 3;
    if (share < bytes) bytes = share;
  }
  // Going past this limit raises SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) bytes = limit.rlim_cur;
  return bytes;
}

/// Every page is reserved and mapped now, so that no event meets a page fault or SIGBUS.
bool map_largest(int file, const Settings& settings, Buffer& buffer) {
  const uint64_t affordable = affordable_bytes(file);
  errno = ENOSPC;
  for (uint32_t slots = settings.slot_count; slots >= kMinSlots;
       slots = slots == kMinSlots || slots / 2 > kMinSlots ? slots / 2 : kMinSlots) {
    const uint64_t bytes = Buffer::bytes_for(slots);
    if (bytes > affordable || ftruncate(file, static_cast<off_t>(bytes)) != 0 ||
        fallocate(file, 0, 0, static_cast<off_t>(bytes)) != 0) {
      continue;
    }
    void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    if (base == MAP_FAILED) continue;
    buffer = Buffer(base, slots, settings.mode);
    return true;
  }
  return false;
}

void init_header(const Buffer& buffer, const Settings& settings) {
  BufferHeader& header = buffer.header();
  header.magic = kBufferMagic;
  header.version = kBufferVersion;
  header.slot_count = buffer.slot_count();
  header.recording = 1;
  header.settings = settings;
  describe_process(header.process);
  header.process.join_ticks = settings.clock == kCounterClock ? read_counter() : weft_now_ns();
  init_slots(buffer);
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
  // Too large for a small stack. One thread at a time is here.
  static Settings settings;
  const size_t size = folder < 0 ? 0 : read_file(folder, kSettingsFile, &settings, sizeof settings);
  if (size == 0) return false;
  const bool understood = size == sizeof settings && settings.magic == kSettingsMagic &&
                          settings.version == kBufferVersion && settings.slot_count <= kMaxSlots;
  if (!kHasCounter) settings.clock = kTraceClock;

  char name[64];
  snprintf(name, sizeof name, "%d-%llx", getpid(), static_cast<unsigned long long>(weft_now_ns()));
  const Descriptor file(folder, name, O_RDWR | O_CREAT | O_EXCL);
  if (file < 0) return false;

  char final_name[96];
  errno = EPROTONOSUPPORT;
  if (understood && flock(file, LOCK_SH) == 0 && map_largest(file, settings, buffer)) {
    init_header(buffer, settings);
    snprintf(final_name, sizeof final_name, "%s%s", name, kBufferSuffix);
    if (share_gates(file) && renameat(folder, name, folder, final_name) == 0) return true;
    unshare_gates();
    munmap(buffer.base(), Buffer::bytes_for(buffer.slot_count()));
  }
  snprintf(final_name, sizeof final_name, "%s-%d%s", name, errno, kFailureSuffix);
  [[maybe_unused]] const int emptied = ftruncate(file, 0);
  renameat(folder, name, folder, final_name);
  return false;
}

}  // namespace weft::sdk
