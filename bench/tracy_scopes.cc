#define TRACY_ENABLE
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <common/TracyProtocol.hpp>
#include <thread>
#include <tracy/Tracy.hpp>
#include <vector>

#include "scope_cost.h"

namespace {

/// Reads and discards what this process's Tracy sends. Without a consumer its queue grows, and
/// page faults double its cost. bench/run gives us a network namespace, so the port is our own.
bool attach_consumer() {
  const sockaddr_in address{AF_INET, htons(8086), {htonl(INADDR_LOOPBACK)}};
  const int link = socket(AF_INET, SOCK_STREAM, 0);
  if (link < 0) return false;
  for (int tries = 0;
       connect(link, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0; ++tries) {
    if (tries == 100) return false;
    usleep(50'000);
  }
  const uint32_t version = tracy::ProtocolVersion;
  char answer = 0;
  if (write(link, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize) < 0 ||
      write(link, &version, sizeof version) < 0 || read(link, &answer, 1) != 1) {
    return false;
  }
  std::thread([link] {
    for (std::vector<char> bytes(1 << 20); read(link, bytes.data(), bytes.size()) > 0;) {
    }
  }).detach();
  return answer == tracy::HandshakeWelcome;
}

void require_consumer(benchmark::State& state) {
  static const bool attached = attach_consumer();
  if (!attached) state.SkipWithError("Tracy did not accept the consumer");
}

void tracy_plain(benchmark::State& state) {
  require_consumer(state);
  for ([[maybe_unused]] auto step : state) {
    ZoneScopedN("plain");
    benchmark::ClobberMemory();
  }
}
BENCHMARK(tracy_plain)->Apply(in_bursts);

void tracy_args(benchmark::State& state) {
  require_consumer(state);
  uint64_t count = 0;
  for ([[maybe_unused]] auto step : state) {
    ZoneScopedN("args");
    ZoneValue(count);
    ZoneValue(2 * count);
    benchmark::DoNotOptimize(++count);
  }
}
BENCHMARK(tracy_args)->Apply(in_bursts);

}  // namespace
