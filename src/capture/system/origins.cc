#include "capture/system/origins.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <bit>

#include "base/file.h"
#include "base/number.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

/// 0 if it has gone, or is not ours to know.
uint64_t pid_namespace_of(uint32_t tid) {
  struct stat status{};
  return stat(fmt::format("/proc/{}/ns/pid", tid).c_str(), &status) == 0 ? status.st_ino : 0;
}

/// The last of a line such as "NSpid:\t4120\t7", which has an id for each namespace from ours
/// inwards.
uint32_t innermost_id(std::string_view status, std::string_view key) {
  const size_t begin = status.find(fmt::format("\n{}:", key));
  if (begin == std::string_view::npos) return 0;
  const std::string_view line = status.substr(begin, status.find('\n', begin + 1) - begin);
  return parse_as<uint32_t>(line.substr(line.rfind('\t') + 1)).value_or(0);
}

}  // namespace

format::Origin read_origin(uint32_t tid) {
  static const uint64_t own = own_pid_namespace();
  const uint64_t inode = pid_namespace_of(tid);
  if (inode == own) return {};
  if (inode == 0) return {.pid_namespace = format::kUnknownNamespace};
  const std::string status = read_small_file(fmt::format("/proc/{}/status", tid)).value_or("");
  return {.pid_namespace = static_cast<uint32_t>(inode),
          .inner_pid = innermost_id(status, "NStgid"),
          .inner_tid = innermost_id(status, "NSpid")};
}

std::optional<pid_t> find_outer_pid(uint64_t pid_namespace, uint64_t inner_pid) {
  for (const uint32_t pid : numbered_entries("/proc")) {
    if (pid_namespace_of(pid) == pid_namespace && read_origin(pid).inner_pid == inner_pid)
      return static_cast<pid_t>(pid);
  }
  return std::nullopt;
}

void pack_origin(const format::Origin& origin, format::Packer& payload) {
  for (const format::Word word : std::bit_cast<std::array<format::Word, 2>>(origin))
    payload.word(word);
}

}  // namespace weft
