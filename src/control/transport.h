// What the server and the client both need of gRPC.
#pragma once

#include <grpc/support/log.h>

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/file.h"

namespace weft::control {

/// Each failure gets one line of ours. $GRPC_VERBOSITY brings the library's back.
inline void silence_grpc() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

inline std::string read_pem_file(const std::string& path) {
  const auto text = read_small_file(path);
  if (!text) throw system_error("cannot read " + path);
  if (text->find("-----BEGIN ") == text->npos) throw Error(path + " is not in PEM format");
  return *text;
}

}  // namespace weft::control
