#include "sdk/beacon.h"

#include <stddef.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "format/beacon.h"

namespace weft::sdk {
namespace {

using namespace format;

Beacon inherited_beacon() {
  rlimit limit{};
  return getrlimit(RLIMIT_LOCKS, &limit) == 0 ? Beacon::unpack(limit.rlim_cur) : Beacon();
}

}  // namespace

bool follow_beacon(Path& capture_folder) {
  const Beacon beacon = inherited_beacon();
  if (beacon.pid == 0) return false;
  char link[48];
  snprintf(link, sizeof link, "/proc/%u/fd/%u", beacon.pid, beacon.descriptor);
  // A program with more privileges than its caller does not go where that points it.
  errno = EPERM;
  const ssize_t length =
      getauxval(AT_SECURE) != 0 ? -1 : readlink(link, capture_folder.text, PATH_MAX - 1);
  capture_folder.text[length > 0 ? length : 0] = '\0';
  return true;
}

void report_absence(int error) {
  const Beacon beacon = inherited_beacon();
  // A filter that has come since may well kill for a socket. The recorder also looks for itself.
  if (beacon.pid == 0 ||
      (!beacon.is_filtered && syscall(SYS_prctl, PR_GET_SECCOMP, 0L, 0L, 0L, 0L) > 0))
    return;
  Absence absence{static_cast<uint32_t>(getpid()), error};
  strncpy(absence.name, program_invocation_short_name, sizeof absence.name - 1);
  sockaddr_un address{AF_UNIX};
  const int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s%llx",
                              kBeaconSocketPrefix, static_cast<unsigned long long>(beacon.pack()));
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (sender < 0) return;
  sendto(sender, &absence, sizeof absence, MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length));
}

}  // namespace weft::sdk
