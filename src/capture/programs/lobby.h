#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "format/buffer.h"

namespace weft {

/// A file, by way of its open folder: the folder's owner could change where a path leads.
struct BufferPlace {
  std::shared_ptr<const File> folder;
  std::string name;

  bool exists() const;
  void remove() const;
};

/// Where programs join a capture; see format/buffer.h.
class Lobby {
 public:
  /// A process whose events we do not get.
  struct Failure {
    enum Cause { kNoBuffer, kUnreachable, kNoAdapters };

    uint64_t pid = 0;
    int error = 0;
    Cause cause = kNoBuffer;
    std::string name;
  };

  struct Arrivals {
    std::vector<BufferPlace> buffers;
    std::vector<Failure> failures;
  };

  virtual ~Lobby() = default;

  /// What has come since the last call, oldest first.
  Arrivals take_arrivals();

  virtual bool has_reusable_buffers() const = 0;
  /// Null where each buffer has its own.
  virtual format::Commons* commons() const { return nullptr; }
  /// For the programs that start from now on.
  virtual void announce(const format::Announcement& announcement) = 0;
  /// No more programs join.
  virtual void close() = 0;
  /// Also removes what it is made of. Buffers that are mapped live on.
  virtual void dismantle() { close(); }

 private:
  virtual bool may_have_changed() { return true; }
  /// Of processes that have left nothing in the lobby.
  virtual std::vector<Failure> take_absences() { return {}; }
  /// All that is there.
  virtual Arrivals look() = 0;

  std::set<std::string> known_;
};

/// The files in a folder that end in `suffix`. It also gives the failures there, and removes what
/// a process left that died while it made its buffer.
Lobby::Arrivals look_in(const std::shared_ptr<const File>& folder, std::string_view suffix);

/// Null if it is no folder, or a link to one.
std::shared_ptr<const File> open_folder(const std::string& path);

}  // namespace weft
