#include "server.h"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace planted {
namespace {

template <typename Result>
Result check(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "the server's socket");
  return result;
}

[[noreturn]] void serve(int socket) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "server");
  Plant plant;
  sockaddr client{};
  socklen_t size = sizeof(client);
  while (recvfrom(socket, &plant, sizeof(plant), MSG_WAITALL, &client, &size) > 0) {
    {
      WEFT_SCOPE("app", "resize");
      compute(200 * kUs + plant.at(Cause::kCompute) + plant.at(Cause::kSlowSpell));
    }
    {
      WEFT_SCOPE("app", "normalise");
      sleep_for(plant.at(Cause::kSleep));
    }
    sendto(socket, "x", 1, 0, &client, size);
  }
  std::_Exit(0);
}

}  // namespace

Server::Server(int type) : socket_(check(socket(AF_INET, type, 0))) {
  sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const address = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof(loopback);
  const int port = check(socket(AF_INET, type, 0));
  check(bind(port, address, size));
  check(getsockname(port, address, &size));
  if (type == SOCK_STREAM) check(listen(port, 1));
  check(connect(socket_, address, size));
  if (check(fork()) == 0) serve(type == SOCK_STREAM ? accept(port, nullptr, nullptr) : port);
}

void Server::ask(Plant plant) const {
  WEFT_SCOPE("app", "fetch");
  char reply = 0;
  check(send(socket_, &plant, sizeof(plant), 0));
  check(recv(socket_, &reply, 1, 0));
}

}  // namespace planted
