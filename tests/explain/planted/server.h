#pragma once

#include "plant.h"

namespace planted {

/// Another process, which answers requests over the loopback device.
class Server {
 public:
  /// `type` is SOCK_STREAM or SOCK_DGRAM.
  explicit Server(int type);

  /// Waits while the server does `resize` and `normalise`, with any compute or sleep in `plant`.
  void ask(Plant plant) const;

 private:
  int socket_;
};

}  // namespace planted
