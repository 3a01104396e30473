#include "cli/page_server.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <random>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace weft {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

}  // namespace

PageServer::PageServer(uint16_t port)
    : events_(event_base_new(), event_base_free), http_(evhttp_new(events_.get()), evhttp_free) {
  event_set_log_callback([](int, const char*) {});
  evhttp_bound_socket* socket = evhttp_bind_socket_with_handle(http_.get(), kLoopback, port);
  if (socket == nullptr) throw system_error(fmt::format("cannot listen on {}:{}", kLoopback, port));
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  getsockname(evhttp_bound_socket_get_fd(socket), reinterpret_cast<sockaddr*>(&bound), &size);

  std::random_device random;
  root_ = fmt::format("/{:08x}{:08x}{:08x}/", random(), random(), random());
  address_ = fmt::format("http://{}:{}{}", kLoopback, ntohs(bound.sin_port), root_);

  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET);
  evhttp_set_max_headers_size(http_.get(), 64 * kKiB);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_gencb(
      http_.get(),
      [](evhttp_request* request, void* self) { static_cast<PageServer*>(self)->answer(request); },
      this);
}

void PageServer::add(const std::string& name, std::string_view content_type, File file) {
  resources_[root_ + name] = {std::string(content_type), std::move(file)};
}

void PageServer::answer(evhttp_request* request) const {
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const auto found = resources_.find(std::string_view(path == nullptr ? "" : path));
  if (found == resources_.end()) return evhttp_send_error(request, HTTP_NOTFOUND, nullptr);

  const Resource& resource = found->second;
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", resource.content_type.c_str());
  evhttp_add_header(headers, "Cache-Control", "no-store");
  evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
  // The buffer closes the descriptor that it is given.
  evbuffer_add_file(evhttp_request_get_output_buffer(request),
                    fcntl(resource.file.descriptor(), F_DUPFD_CLOEXEC, 0), 0,
                    static_cast<ev_off_t>(resource.file.size()));
  evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
}

void PageServer::run(const std::function<void()>& when_ready) {
  const auto stop = [](evutil_socket_t, short, void* events) {
    event_base_loopbreak(static_cast<event_base*>(events));
  };
  std::vector<std::unique_ptr<event, void (*)(event*)>> stops;
  for (const int number : {SIGINT, SIGTERM}) {
    stops.emplace_back(evsignal_new(events_.get(), number, stop, events_.get()), event_free);
    event_add(stops.back().get(), nullptr);
  }
  when_ready();
  // A browser may leave in the middle of a file.
  std::signal(SIGPIPE, SIG_IGN);
  event_base_dispatch(events_.get());
}

}  // namespace weft
