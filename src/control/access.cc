#include "control/access.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.h"
#include "base/saved_text.h"
#include "config/values.h"

namespace weft::control {
namespace {

constexpr const char* kSystemToken = "/var/lib/weft/token";
constexpr size_t kShortestToken = 16;
constexpr size_t kLongestToken = 1024;

std::string variable_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::string own_state_folder() {
  return variable_or("XDG_STATE_HOME", variable_or("HOME", ".") + "/.local/state") + "/weft";
}

std::string token_in(const File& file) {
  const std::string bytes = file.read_first(4 * kLongestToken);
  std::string token(trim(decode_saved_text(bytes, file.name())));
  if (token.size() < kShortestToken || token.size() > kLongestToken ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw Error(fmt::format("{} holds no token, which is one word of {} to {} ASCII characters",
                            file.name(), kShortestToken, format_count(kLongestToken)));
  }
  return token;
}

}  // namespace

std::string default_token_file() {
  return variable_or("WEFT_TOKEN_FILE",
                     geteuid() == 0 ? kSystemToken : own_state_folder() + "/token");
}

std::string default_output_folder() {
  return geteuid() == 0 ? "/var/log/weft" : own_state_folder() + "/traces";
}

std::string provide_token(const std::string& path, const std::string& group) {
  const struct group* readers = group.empty() ? nullptr : getgrnam(group.c_str());
  if (!group.empty() && readers == nullptr) throw UsageError("--group: there is no group " + group);

  std::error_code shows_below;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), shows_below);
  if (const File fresh(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), path);
      fresh.descriptor() >= 0) {
    std::array<unsigned char, 32> random{};
    if (getentropy(random.data(), random.size()) != 0) throw system_error("cannot make a token");
    fresh.write(fmt::format("{:02x}\n", fmt::join(random, "")));
    fchmod(fresh.descriptor(), 0640);
  } else if (errno != EEXIST) {
    throw system_error("cannot write " + path);
  }

  const File file = File::open(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || (status.st_mode & (S_IRWXO | S_IWGRP)) != 0 ||
      (status.st_uid != geteuid() && status.st_uid != 0)) {
    throw Error(
        fmt::format("other users can read or change {}; remove it to get a new token", path));
  }
  if (readers != nullptr && status.st_gid != readers->gr_gid &&
      fchown(file.descriptor(), static_cast<uid_t>(-1), readers->gr_gid) != 0) {
    throw system_error(fmt::format("cannot give {} to the group {}", path, group));
  }
  return token_in(file);
}

std::vector<std::string> read_tokens(const std::string& path) {
  std::vector<std::string> paths{path.empty() ? default_token_file() : path};
  if (path.empty() && geteuid() != 0 && variable_or("WEFT_TOKEN_FILE", "").empty())
    paths.emplace_back(kSystemToken);
  std::vector<std::string> tokens;
  for (const std::string& candidate : paths) {
    if (!path.empty() || access(candidate.c_str(), R_OK) == 0)
      tokens.push_back(token_in(File::open(candidate, O_RDONLY | O_NONBLOCK)));
  }
  return tokens;
}

bool is_same_token(std::string_view offered, std::string_view token) {
  if (offered.size() != token.size()) return false;
  volatile int difference = 0;
  for (size_t i = 0; i < token.size(); ++i) difference = difference | (offered[i] ^ token[i]);
  return difference == 0;
}

bool Endpoint::is_loopback() const {
  in_addr v4{};
  in6_addr v6{};
  return host == "localhost" ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
         (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

std::string Endpoint::text() const {
  // One address, or another user could wait for a token on the other.
  if (host == "localhost") return fmt::format("127.0.0.1:{}", port);
  return host.find(':') != host.npos ? fmt::format("[{}]:{}", host, port)
                                     : fmt::format("{}:{}", host, port);
}

std::string parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::string host = to_lower(text);
  in6_addr v6{};
  if (host.empty() ||
      (host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") != host.npos &&
       inet_pton(AF_INET6, host.c_str(), &v6) != 1)) {
    throw UsageError(
        fmt::format("\"{}\" is no host name or IP address; the port goes with -p", text));
  }
  return host;
}

}  // namespace weft::control
