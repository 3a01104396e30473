// A loop of frames, of which every tenth has much more to compute.
//
//   tiles local|tcp|udp COUNT
//
// With tcp or udp, a server in another process computes, and is asked over 127.0.0.1.
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <string>
#include <system_error>

namespace {

constexpr int64_t kUsualNs = 1'000'000;
constexpr int64_t kLongNs = 30'000'000;

auto checked(auto result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

int64_t cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void compute(int64_t ns) {
  for (const int64_t end = cpu_time() + ns; cpu_time() < end;) {
  }
}

[[noreturn]] void serve(int listener, int type) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "tile-server");
  const int client = type == SOCK_STREAM ? checked(accept(listener, nullptr, nullptr)) : listener;
  sockaddr from{};
  socklen_t size = sizeof from;
  for (int64_t ns = 0; recvfrom(client, &ns, sizeof ns, 0, &from, &size) > 0 && ns > 0;) {
    compute(ns);
    checked(sendto(client, &ns, sizeof ns, 0, size != 0 ? &from : nullptr, size));
  }
  _exit(0);
}

/// Returns a socket that is connected to it.
int start_server(int type) {
  sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const address = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof loopback;
  const int listener = checked(socket(AF_INET, type, 0));
  checked(bind(listener, address, size));
  checked(getsockname(listener, address, &size));
  if (type == SOCK_STREAM) checked(listen(listener, 1));
  if (checked(fork()) == 0) serve(listener, type);
  const int server = checked(socket(AF_INET, type, 0));
  checked(connect(server, address, size));
  return server;
}

void ask(int server, int64_t ns) {
  checked(send(server, &ns, sizeof ns, 0));
  if (ns > 0) checked(recv(server, &ns, sizeof ns, 0));
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) return 2;
  const std::string mode = words[1];
  const int server = mode == "local" ? -1 : start_server(mode == "tcp" ? SOCK_STREAM : SOCK_DGRAM);
  const weft_stream tiles = weft_stream_open("tiles", 0);
  for (int number = 0; number < std::stoi(words[2]); ++number) {
    usleep(10'000);
    const int64_t ns = number % 10 == 9 ? kLongNs : kUsualNs;
    const weft_frame frame = weft_frame_begin(tiles, number);
    {
      WEFT_FRAME_SCOPE(frame);
      WEFT_SCOPE("app", "fetch_tiles");
      server < 0 ? compute(ns) : ask(server, ns);
    }
    weft_frame_end(frame);
  }
  if (server < 0) return 0;
  ask(server, 0);
  wait(nullptr);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tiles: %s\n", error.what());
  return 1;
}
