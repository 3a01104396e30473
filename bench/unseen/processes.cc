// Pipelines that span two processes.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "actors.h"
#include "hog.h"
#include "links.h"
#include "pipelines.h"
#include "stages.h"

namespace unseen {
namespace {

void run_lidar(Run& run) {
  const Hog hog("indexer", Hog::kOrdinary);
  run.use(hog);
  const auto scans = open_pipe<Item>();

  const auto perceive = [&](const Item& item) {
    run.step("cluster", ms(3), item);
    run.step("fit_boxes", ms(1), item);
  };
  const Process perception(
      "perception", [&] { stage(scans[0], perceive, Sink{run}); }, Place::beside(hog));
  const std::jthread driver = spawn(
      "driver", [&] { paced_source(run, Run::kStamped, "unpack", ms(1.5), scans[1]); },
      Place::away_from_hog());
}

int tcp_socket() {
  const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  if (descriptor < 0) fail("make a socket");
  return descriptor;
}

/// Both ends of a TCP connection over loopback, on a port that the kernel chose.
std::array<Port<Item>, 2> connect_over_loopback() {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = tcp_socket();
  require(bind(listener, name, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, name, &size) == 0,
          "listen on loopback");
  const int client = tcp_socket();
  require(connect(client, name, size) == 0, "connect over loopback");
  const int server = accept(listener, nullptr, nullptr);
  require(server >= 0, "accept a connection");
  close(listener);
  const int on = 1;
  for (const int end : {client, server}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return {Port<Item>(client), Port<Item>(server)};
}

void run_gateway(Run& run) {
  const auto ends = connect_over_loopback();
  const Port<Item>& to_server = ends[0];
  const Port<Item>& to_client = ends[1];
  Queue<Item> requests;

  const Process server("feature-store", [&] {
    while (const auto request = to_client.pop()) {
      WEFT_SCOPE("store", "handle");
      run.step("fetch_rows", ms(1.1), *request);
      run.step("aggregate", ms(1.4), *request);
      to_client.push(request);
    }
  });
  const auto answer = [&](const Item& item) {
    {
      WEFT_SCOPE("gateway", "get_features");
      to_server.push(item);
      to_server.pop();
    }
    run.step("predict", ms(1.7), item);
  };
  const std::jthread threads[] = {
      spawn("frontend", [&] { paced_source(run, Run::kUnstamped, "validate", ms(0.5), requests); }),
      spawn("handler", [&] {
        stage(requests, answer, Sink{run});
        to_server.finish();
      })};
}

}  // namespace

/// A driver sends scans down a pipe to a process that shares its CPU with an ordinary hog.
Pipeline lidar() {
  return {.name = "lidar",
          .run = run_lidar,
          .period = ms(10),
          .latency = ms(5.7),
          .causes = {{"preempted", "indexer", "cluster"},
                     {"compute", "cluster"},
                     {"sleep", "unpack"},
                     {"compute", "unpack"},
                     {"sleep", "fit_boxes"}}};
}

/// Each request calls a server over TCP. The server has slices, but knows nothing of frames.
Pipeline gateway() {
  return {.name = "gateway",
          .run = run_gateway,
          .period = ms(9),
          .latency = ms(5),
          .causes = {{"compute", "aggregate"},
                     {"sleep", "fetch_rows"},
                     {"compute", "predict"},
                     {"io", "fetch_rows"}}};
}

}  // namespace unseen
