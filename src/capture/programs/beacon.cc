#include "capture/programs/beacon.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

namespace weft {
namespace {

/// Anybody on the machine can send them, and must not fill our file.
constexpr size_t kMostAbsences = 4096;

}  // namespace

CaptureBeacon::CaptureBeacon(const File& folder)
    : beacon_{static_cast<uint32_t>(getpid()), static_cast<uint32_t>(folder.descriptor()),
              prctl(PR_GET_SECCOMP) > 0},
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "the beacon") {
  const std::string name = fmt::format("{}{:x}", format::kBeaconSocketPrefix, beacon_.pack());
  sockaddr_un address{AF_UNIX};
  const size_t length =
      offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
  if (socket_.descriptor() >= 0 &&
      bind(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(length)) != 0) {
    socket_ = {};
  }
}

void CaptureBeacon::light_in(pid_t process) const {
  rlimit limit{};
  if (prlimit(process, RLIMIT_LOCKS, nullptr, &limit) != 0) return;
  limit.rlim_cur = beacon_.pack();
  prlimit(process, RLIMIT_LOCKS, &limit, nullptr);
}

std::vector<Lobby::Failure> CaptureBeacon::take_absences() {
  std::vector<Lobby::Failure> failures;
  format::Absence absence{};
  for (; absences_ < kMostAbsences && socket_.descriptor() >= 0 &&
         recv(socket_.descriptor(), &absence, sizeof absence, 0) > 0;
       ++absences_) {
    failures.push_back({.pid = absence.pid,
                        .error = absence.error,
                        .cause = Lobby::Failure::kUnreachable,
                        .name{absence.name, strnlen(absence.name, sizeof absence.name)}});
  }
  return failures;
}

}  // namespace weft
