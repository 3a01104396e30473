// Who may use a server: whoever can read its token.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::control {

constexpr uint16_t kDefaultPort = 62472;

/// Of a server that this user starts. $WEFT_TOKEN_FILE overrides the first.
std::string default_token_file();
std::string default_output_folder();

/// Makes a token, unless the file has one. `group`, unless it is empty, may read it. Throws if
/// others can.
std::string provide_token(const std::string& path, const std::string& group);

/// That in `path`; or if that is empty, those of this user's server and of the system's.
std::vector<std::string> read_tokens(const std::string& path);

/// In a time that tells nothing of where they differ.
bool is_same_token(std::string_view offered, std::string_view token);

struct Endpoint {
  std::string host = "localhost";
  uint16_t port = kDefaultPort;

  /// No name but localhost counts, since others can be made to mean anything.
  bool is_loopback() const;
  /// "127.0.0.1:62472"
  std::string text() const;
};

/// Throws UsageError unless it is a name or an IP address.
std::string parse_host(std::string_view text);

}  // namespace weft::control
