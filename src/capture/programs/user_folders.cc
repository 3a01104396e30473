#include "capture/programs/user_folders.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/processes.h"
#include "capture/programs/mapped_buffer.h"

namespace weft {
namespace {

using namespace format;

std::vector<std::string> user_folders() {
  if (geteuid() != 0) return {own_user_folder()};
  std::vector<std::string> paths;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(runtime_folder(), unreadable)) {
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

}  // namespace

std::string own_user_folder() {
  return fmt::format("{}/{}{}", runtime_folder(), kUserPrefix, geteuid());
}

std::vector<BufferPlace> reusable_buffers(std::string_view suffix) {
  std::vector<BufferPlace> places;
  for (const std::string& path : user_folders()) {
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
  for (const std::string& path : user_folders()) rmdir(path.c_str());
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

}  // namespace weft
