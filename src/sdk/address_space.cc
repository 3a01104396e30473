#include "sdk/address_space.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "sdk/loaded_objects.h"
#include "sdk/system.h"

// A static program has this function only if it calls it. Our reference must not count as a call.
#pragma weak mlockall

namespace weft::sdk {
namespace {

bool may_lock_without_limit() {
  // It may give up its privileges first.
  if (is_imported("setuid") || is_imported("setresuid") || is_imported("setreuid")) return false;
  constexpr uint64_t kIpcLock = 1 << 14;
  constexpr char kKey[] = "CapEff:";
  // Too large for a small stack.
  static char status[4096];
  status[read_file("/proc/self/status", status, sizeof status - 1)] = '\0';
  const char* line = strstr(status, kKey);
  return line != nullptr && (strtoull(line + sizeof kKey, nullptr, 16) & kIpcLock) != 0;
}

uint64_t room_under(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
  char pages[32] = {};
  read_file("/proc/self/statm", pages, sizeof pages - 1);
  const uint64_t mapped = strtoull(pages, nullptr, 10) * static_cast<uint64_t>(getpagesize());
  // A program that is beyond the limit by itself gains nothing from our modesty.
  return mapped <= limit.rlim_cur ? limit.rlim_cur - mapped : UINT64_MAX;
}

}  // namespace

bool may_lock_memory() {
  return is_static_program() ? &mlockall != nullptr : is_imported("mlockall");
}

uint64_t spare_address_space(bool locks_memory) {
  const uint64_t mappable = room_under(RLIMIT_AS);
  const uint64_t lockable =
      locks_memory && !may_lock_without_limit() ? room_under(RLIMIT_MEMLOCK) : UINT64_MAX;
  return mappable < lockable ? mappable : lockable;
}

}  // namespace weft::sdk
