#include "capture/programs/user_folders.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/processes.h"
#include "capture/programs/mapped_buffer.h"
#include "capture/system/proc.h"

namespace weft {
namespace {

using namespace format;

std::vector<std::string> user_folders(const std::string& runtime) {
  if (geteuid() != 0) return {own_user_folder(runtime)};
  std::vector<std::string> paths;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(runtime, unreadable)) {
    if (entry.path().filename().string().starts_with(kUserPrefix) &&
        !entry.path().has_extension()) {
      paths.push_back(entry.path());
    }
  }
  return paths;
}

uid_t owner_of(const File& file) {
  struct stat status{};
  return fstat(file.descriptor(), &status) == 0 ? status.st_uid : static_cast<uid_t>(-1);
}

/// Throws if the file announces a capture that is under way.
void refuse_second_capture(const std::string& path) {
  const File other(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), path);
  if (owner_of(other) != geteuid()) return;
  const auto announcement = std::make_unique<Announcement>();
  other.read_at(0, std::as_writable_bytes(std::span(announcement.get(), 1)));
  const auto recorder = static_cast<pid_t>(announcement->orders.recorder);
  if (!process_is_running(recorder)) return;
  throw Error(fmt::format("process {} is recording the system already; end that first", recorder));
}

/// The way from here to the runtime folder of another process.
std::string runtime_folder_of(pid_t pid) {
  const std::string variables = '\0' + read_proc_file(pid, "environ");
  const std::string key = fmt::format("{}{}=", '\0', kRuntimeVariable);
  const size_t found = variables.find(key);
  const std::string path = fmt::format(
      "/proc/{}/root/{}", pid,
      found != std::string::npos ? variables.c_str() + found + key.size() : kDefaultRuntimeFolder);
  // Ours stays within reach when the process has ended.
  std::error_code unreachable;
  const bool is_ours = std::filesystem::equivalent(path, runtime_folder(), unreachable);
  return is_ours || unreachable ? runtime_folder() : path;
}

}  // namespace

std::string own_user_folder(const std::string& runtime) {
  return fmt::format("{}/{}{}", runtime, kUserPrefix, geteuid());
}

std::vector<BufferPlace> reusable_buffers(std::string_view suffix, const std::string& runtime) {
  std::vector<BufferPlace> places;
  for (const std::string& path : user_folders(runtime)) {
    const auto folder = open_folder(path);
    if (!folder || !path.ends_with(fmt::format("/{}{}", kUserPrefix, owner_of(*folder)))) continue;
    for (BufferPlace& place : look_in(folder, suffix).buffers) places.push_back(std::move(place));
  }
  return places;
}

size_t sweep_reusable_buffers() {
  size_t removed = 0;
  for (const char* suffix : {kBufferSuffix, kPrivateSuffix}) {
    for (const BufferPlace& place : reusable_buffers(suffix)) {
      try {
        // One that has a recorder, even a killed one, still has events to give.
        const MappedBuffer buffer(place);
        if (buffer.has_writer() || load<kOrdered>(buffer->control().orders.recorder) != 0) continue;
        place.remove();
        ++removed;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what is no buffer is not ours.
      }
    }
  }
  for (const std::string& path : user_folders(runtime_folder())) rmdir(path.c_str());
  return removed;
}

SystemLobby::SystemLobby(const Announcement& announcement, const Ledger& ledger,
                         const std::function<void(const std::string&)>& tell) {
  const std::string path = own_user_folder() + kAnnouncementSuffix;
  refuse_second_capture(path);
  ledger.note(Ledger::kAnnouncement, path);
  unlink(path.c_str());
  try {
    file_ = File::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    fchmod(file_.descriptor(), geteuid() == 0 ? 0644 : 0600);
    announce(announcement);
  } catch (const Error& error) {
    close();
    tell(fmt::format("{}, so programs that start from now on are found a moment late; remove it",
                     error.what()));
  }
}

void SystemLobby::announce(const Announcement& announcement) {
  if (file_.descriptor() < 0) return;
  lseek(file_.descriptor(), 0, SEEK_SET);
  file_.write(std::as_bytes(std::span(&announcement, 1)));
}

void SystemLobby::close() {
  if (file_.descriptor() >= 0) unlink(file_.name().c_str());
  file_ = {};
}

AttachedLobby::AttachedLobby(pid_t pid, std::function<std::vector<pid_t>()> family,
                             const Ledger& ledger)
    : family_(std::move(family)), runtime_(runtime_folder_of(pid)) {
  if (runtime_ != runtime_folder()) ledger.note(Ledger::kRuntimeFolder, runtime_);
}

Lobby::Arrivals AttachedLobby::look() {
  std::vector<BufferPlace> places = reusable_buffers(kBufferSuffix, runtime_);
  std::map<std::string, bool> verdicts;
  std::vector<std::string> undecided;
  for (const BufferPlace& place : places) {
    const auto known = verdicts_.find(place.name);
    verdicts[place.name] = known != verdicts_.end() && known->second;
    if (known == verdicts_.end()) undecided.push_back(place.name);
  }
  // The pid in a buffer may be of another namespace, or of a parent that has left a daemon behind.
  for (const pid_t pid : undecided.empty() ? std::vector<pid_t>() : family_()) {
    const std::string maps = read_proc_file(pid, "maps");
    for (const std::string& name : undecided)
      verdicts[name] |= maps.find('/' + name) != std::string::npos;
  }
  verdicts_ = std::move(verdicts);
  std::erase_if(places, [&](const BufferPlace& place) { return !verdicts_[place.name]; });
  return {std::move(places)};
}

}  // namespace weft
