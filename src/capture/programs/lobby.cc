#include "capture/programs/lobby.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace weft {
namespace {

using namespace format;

/// The part of "PID-TIME-ERRNO.failed" or "PID-TIME.buffer" after `dashes` dashes.
uint64_t field_of(std::string_view name, int dashes, int base) {
  const char* next = name.begin();
  for (; dashes > 0 && next != name.end(); ++next) dashes -= *next == '-' ? 1 : 0;
  uint64_t value = 0;
  std::from_chars(next, name.end(), value, base);
  return value;
}

/// A process that died while it made its buffer leaves "PID-TIME". It takes the lock before it
/// gives the file a size.
bool is_abandoned(const BufferPlace& place) {
  if (place.name.find('.') != std::string::npos || field_of(place.name, 0, 10) == 0) return false;
  const File file(openat(place.folder->descriptor(), place.name.c_str(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
                  place.name);
  return file.descriptor() >= 0 && file.size() != 0 &&
         flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0;
}

}  // namespace

bool BufferPlace::exists() const {
  return faccessat(folder->descriptor(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

void BufferPlace::remove() const { unlinkat(folder->descriptor(), name.c_str(), 0); }

Lobby::Arrivals Lobby::take_arrivals() {
  if (!may_have_changed()) return {.failures = take_absences()};
  Arrivals arrivals = look();
  std::ranges::move(take_absences(), std::back_inserter(arrivals.failures));
  std::set<std::string> present;
  std::erase_if(arrivals.buffers, [&](const BufferPlace& place) {
    return known_.contains(*present.insert(place.folder->name() + "/" + place.name).first);
  });
  known_ = std::move(present);
  std::ranges::sort(arrivals.buffers, {},
                    [](const BufferPlace& place) { return field_of(place.name, 1, 16); });
  return arrivals;
}

Lobby::Arrivals look_in(const std::shared_ptr<const File>& folder, std::string_view suffix) {
  Lobby::Arrivals arrivals;
  // Without the folder, those who have joined can still be recorded.
  const int listing = folder ? openat(folder->descriptor(), ".", O_RDONLY | O_CLOEXEC) : -1;
  if (listing < 0) return arrivals;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(fdopendir(listing), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    const BufferPlace place{folder, entry->d_name};
    if (place.name.ends_with(suffix)) {
      arrivals.buffers.push_back(place);
    } else if (place.name.ends_with(kFailureSuffix)) {
      if (unlinkat(folder->descriptor(), entry->d_name, 0) != 0) continue;
      arrivals.failures.push_back(
          {field_of(place.name, 0, 10), static_cast<int>(field_of(place.name, 2, 10))});
    } else if (is_abandoned(place)) {
      place.remove();
    }
  }
  return arrivals;
}

std::shared_ptr<const File> open_folder(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  return descriptor < 0 ? nullptr : std::make_shared<const File>(descriptor, path);
}

}  // namespace weft
