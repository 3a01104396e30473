#include "remote/bootstrap.h"

#include <fmt/core.h>

#include "base/shell_words.h"
#include "base/text.h"
#include "remote/kit.h"

namespace weft::remote {
namespace {

constexpr std::string_view kScript =
#include "bootstrap.inc"
    ;

/// What the script says next. A login may print anything before it.
std::string next_saying(Ssh& ssh, std::string& heard) {
  constexpr std::string_view kSign = "\nweft:";
  for (;; heard += ssh.receive()) {
    const size_t begin = heard.find(kSign);
    const size_t end = begin == heard.npos ? begin : heard.find('\n', begin + 1);
    if (heard.size() > kMiB) throw LinkError(ssh.name() + " runs something else than a shell");
    if (end == heard.npos) continue;
    std::string saying = heard.substr(begin + kSign.size(), end - begin - kSign.size());
    heard.erase(0, end + 1);
    return saying;
  }
}

std::string_view after_first_word(std::string_view saying) {
  return saying.substr(std::min(saying.find(' '), saying.size() - 1) + 1);
}

}  // namespace

FrameReader start_agent(Ssh& ssh, const std::string& folder, Duration link_timeout) {
  std::string heard;
  ssh.send(fmt::format("wish={}; {}", shell_quote(folder), kScript));
  const Kit kit = Kit::for_machine(std::string(after_first_word(next_saying(ssh, heard))));

  // ssh takes megabytes at once, which a slow link then has to carry in silence.
  ssh.set_timeout(std::max(link_timeout, 120 * kSecond));
  ssh.send(fmt::format("{} {} {}\n", kit.name, kit.agent.size(), kit.bytes / kKiB + 64));
  std::string saying = next_saying(ssh, heard);
  if (saying == "upload") {
    Progress progress(fmt::format("uploading the agent ({})", format_size(kit.agent.size())), 0);
    ssh.show_progress(&progress);
    ssh.send(kit.agent);
    saying = next_saying(ssh, heard);
    ssh.show_progress(nullptr);
  }
  if (saying != "starting") {
    throw Error(fmt::format(
        "{} has no place for the agent's {}: {}; make room, or name a folder with --agent-dir",
        ssh.name(), format_size(kit.bytes), after_first_word(saying)));
  }

  FrameReader frames;
  std::optional<Frame> hello;
  for (frames.add(heard); !(hello = frames.next());) frames.add(ssh.receive());
  const std::vector<std::string> fields = split_fields(hello->payload);
  if (hello->type != FrameType::kHello || fields.size() != 2 || fields[0] != kProtocol)
    throw Error(
        "the agent for that board is of another version of Weft; build it anew with ./dev board");
  for (const auto& [path, bytes] : kit.parts) {
    if (fields[1].empty())
      ssh.send(encode_frame(FrameType::kKitFile, std::string(path).append(1, '\0').append(bytes)));
  }
  return frames;
}

}  // namespace weft::remote
