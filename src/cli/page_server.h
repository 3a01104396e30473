#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/file.h"

struct event_base;
struct evhttp;
struct evhttp_request;

namespace weft {

/// Serves a few files on the loopback address. A trace is private, and every user and web page on
/// the machine can reach that address, so they lie under a path that cannot be guessed.
class PageServer {
 public:
  /// With port 0, it takes a free one.
  explicit PageServer(uint16_t port);

  /// With no name, it is the page at `address`.
  void add(const std::string& name, std::string_view content_type, File file);
  const std::string& address() const { return address_; }

  /// Calls `when_ready`, and serves until SIGINT or SIGTERM.
  void run(const std::function<void()>& when_ready);

 private:
  struct Resource {
    std::string content_type;
    File file;
  };

  void answer(evhttp_request* request) const;

  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::string root_;
  std::string address_;
  std::map<std::string, Resource, std::less<>> resources_;
};

}  // namespace weft
