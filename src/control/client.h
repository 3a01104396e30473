#pragma once

#include <string>
#include <vector>

#include "control/access.h"

namespace weft::control {

/// One use of `weft ctl`.
struct ClientRequest {
  enum class Kind : uint8_t { kConfigure, kStart, kStop, kRead, kStatus, kList, kLogs, kDownload };

  Kind kind{};
  Endpoint endpoint;
  std::string token_file;
  std::string authority_file;
  std::vector<uint32_t> qids;
  std::string config_file;
  bool verbose = false;
  bool json = false;
  /// To download; none for each device's newest trace.
  std::vector<std::string> names;
  std::string output_folder = ".";
};

/// Prints the answer. Throws what the server refuses.
void carry_out(const ClientRequest& request);

}  // namespace weft::control
