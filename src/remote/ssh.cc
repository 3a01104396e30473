#include "remote/ssh.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <thread>
#include <utility>

#include "base/helper_program.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "base/units.h"

namespace weft::remote {
namespace {

/// A login that takes longer may be waiting for the user, who must see what it says.
constexpr Duration kQuietLogin = 3 * kSecond;
constexpr Duration kSlowLogin = 15 * kSecond;
constexpr Duration kSshFarewell = kSecond / 2;
constexpr const char* kNobody = "weft-names-no-user";

using Words = std::vector<std::string>;

Words ssh_words(const Words& options, const Words& more, const std::string& destination) {
  Words words{"ssh"};
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), more.begin(), more.end());
  words.insert(words.end(), {"--", destination});
  return words;
}

/// What ssh makes of its config and options. It connects to nothing for that.
std::map<std::string, std::string> settings_for(const SshTarget& target, Words more = {},
                                                std::string_view config = "") {
  more.emplace_back("-G");
  const HelperResult result =
      run_helper(ssh_words(target.options, more, target.destination), config);
  if (result.status != 0) {
    const std::vector<std::string_view> lines = split(result.output, '\n');
    throw UsageError(
        fmt::format("ssh: {}", lines.empty() ? "it refuses its options" : lines.front()));
  }
  std::map<std::string, std::string> settings;
  for (const std::string_view line : split(result.output, '\n')) {
    if (const size_t space = line.find(' '); space != line.npos)
      settings.emplace(line.substr(0, space), line.substr(space + 1));
  }
  return settings;
}

/// ssh falls back on our own name, which the config may also give. To tell which, it reads the same
/// files again with another fallback.
bool names_a_user(const SshTarget& target, const std::string& user) {
  const passwd* self = getpwuid(getuid());
  if (self == nullptr || user != self->pw_name) return true;
  Words files{std::string(self->pw_dir) + "/.ssh/config", "/etc/ssh/ssh_config"};
  for (auto word = target.options.begin(); word != target.options.end(); ++word) {
    if (!word->starts_with("-F")) continue;
    const bool is_apart = *word == "-F" && word + 1 != target.options.end();
    files = {std::filesystem::absolute(is_apart ? word[1] : word->substr(2))};
  }
  std::string config;
  for (const std::string& file : files) config += fmt::format("Host *\nInclude \"{}\"\n", file);
  config += fmt::format("Host *\nUser {}\n", kNobody);
  return settings_for(target, {"-F", "/dev/stdin"}, config)["user"] != kNobody;
}

}  // namespace

void SshTarget::set_destination(const std::string& text) {
  const std::string host = text.substr(text.rfind('@') + 1);
  if (text.starts_with('-') || text.starts_with('@') || host.empty() || host.starts_with('-'))
    throw UsageError(fmt::format("\"{}\" is no host; use [USER@]HOST", text));
  if (std::ranges::count(host, ':') == 1 && !text.starts_with("ssh://"))
    throw UsageError(fmt::format(
        "\"{}\" is no host; give a port as --ssh-option Port=N, and a folder as --workdir", text));
  destination = text;
}

void SshTarget::add_option(const std::string& text) {
  const Words words = text.starts_with('-') ? split_words(text) : Words{"-o", text};
  options.insert(options.end(), words.begin(), words.end());
}

Ssh::Ssh(const SshTarget& target, const HeldSignals& signals)
    : signals_(signals), errors_(memory_file()) {
  auto settings = settings_for(target);
  // A terminal would change the bytes.
  Words more{"-T", "-o", "RemoteCommand=none"};
  if (settings["connecttimeout"] == "none") more.insert(more.end(), {"-o", "ConnectTimeout=10"});
  std::string user = settings["user"];
  if (user != "root" && !names_a_user(target, user)) more.insert(more.end(), {"-l", user = "root"});
  name_ = user + "@" + target.destination.substr(target.destination.rfind('@') + 1);

  // The login shell may be of any kind, so this is all that it sees.
  Words words = ssh_words(target.options, more, target.destination);
  words.emplace_back("exec sh -s");
  Pipe input = Pipe::make("ssh");
  Pipe output = Pipe::make("ssh");
  // It must outlive Ctrl-C, to bring the rest of the trace; and stay in the foreground, for
  // passwords.
  pid_ = start_helper(
      std::move(words),
      {input.reading.descriptor(), output.writing.descriptor(), errors_.descriptor()}, true);
  input_ = std::move(input.writing);
  output_ = std::move(output.reading);
  fcntl(input_.descriptor(), F_SETFL, O_NONBLOCK);
}

Ssh::~Ssh() { end(); }

std::string Ssh::said() const {
  return errors_.read_first(std::min<uint64_t>(errors_.size(), kMiB));
}

void Ssh::end() {
  input_ = {};
  output_ = {};
  for (const Timestamp limit = now() + kSshFarewell;
       pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == 0;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (now() > limit) kill(pid_, SIGKILL);
  }
  pid_ = 0;
}

void Ssh::await(int descriptor, short event) {
  const File signal_source = signals_.pollable();
  bool has_hinted = false;
  for (const Timestamp start = now();;) {
    pollfd events[] = {{descriptor, event}, {signal_source.descriptor(), POLLIN}};
    poll(events, std::size(events), 100);
    if (const auto signal = signals_.wait(0); signal && signal->asks_to_stop())
      throw LinkError("interrupted before the command had started");
    if (events[0].revents != 0) return;
    if (progress_ != nullptr) progress_->update();
    if (timeout_ && now() - start > *timeout_)
      throw LinkError(fmt::format("{} has not answered for {}", name_, format_duration(*timeout_)));
    if (!timeout_ && now() - start > kQuietLogin) {
      if (now() - start > kSlowLogin && !std::exchange(has_hinted, true))
        warn(fmt::format("still waiting for a shell on {}; its login may be asking for input",
                         name_));
      const std::string text = said();
      if (text.find("ssh: ") == text.npos)
        std::fputs(text.substr(std::exchange(errors_shown_, text.size())).c_str(), stderr);
    }
  }
}

void Ssh::send(std::string_view bytes) {
  while (!bytes.empty()) {
    await(input_.descriptor(), POLLOUT);
    const ssize_t count = write(input_.descriptor(), bytes.data(), bytes.size());
    // If it has gone, what it said last is still to be received.
    if (count < 0 && errno != EAGAIN) return;
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

std::string Ssh::receive() {
  await(output_.descriptor(), POLLIN);
  char bytes[4 * kKiB];
  const ssize_t count = read(output_.descriptor(), bytes, sizeof bytes);
  if (count <= 0) throw explain_end();
  return heard_.assign(bytes, static_cast<size_t>(count));
}

LinkError Ssh::explain_end() {
  end();
  // The cause comes before what follows from it, as when a jump host refuses.
  const std::string text = said();
  std::vector<std::string_view> lines = split(text, '\n');
  std::erase_if(
      lines, [](std::string_view line) { return line.starts_with("Warning: Permanently added"); });
  for (std::string_view line : lines) {
    const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
    if (timeout_) break;
    if (has(": Permission denied (") || has("Too many authentication")) {
      const bool is_jump = text.find("UNKNOWN port") != text.npos;
      return LinkError(fmt::format(
          "{} refuses your key or password; add the key with ssh-copy-id, or name another user as "
          "USER@HOST",
          is_jump ? "the jump host " + std::string(line.substr(0, line.find(": "))) : name_));
    }
    if (has("Host key verification"))
      return LinkError(fmt::format(
          "the host key of {0} is unknown or has changed; `ssh {0}` tells more", name_));
    if (line.starts_with("ssh: ") || has("open failed: "))
      return LinkError(fmt::format("cannot reach {}: {}", name_, line.substr(line.find(": ") + 2)));
  }
  const std::string last = lines.empty()
                               ? timeout_ ? "" : HelperResult{.output = heard_}.last_line()
                               : std::string(lines.back());
  return LinkError(fmt::format("{} {}{}{}",
                               timeout_ ? "the agent did not start on" : "there is no shell on",
                               name_, last.empty() ? "" : ": ", last));
}

}  // namespace weft::remote
