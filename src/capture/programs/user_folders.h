// The folders of reusable buffers: those of programs with WEFT_SYSTEM=1, or that call weft_start.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "capture/ledger.h"
#include "capture/programs/lobby.h"

namespace weft {

std::string own_user_folder(const std::string& runtime = runtime_folder());

/// In this user's folder; for root, in everybody's.
std::vector<BufferPlace> reusable_buffers(std::string_view suffix,
                                          const std::string& runtime = runtime_folder());

/// Removes the buffers of programs that were killed while dormant. Returns how many.
size_t sweep_reusable_buffers();

/// All the programs that wait for a system-wide capture, and those that start during it.
class SystemLobby final : public Lobby {
 public:
  /// Throws if this user has such a capture already.
  SystemLobby(const format::Announcement& announcement, const Ledger& ledger,
              const std::function<void(const std::string&)>& tell);
  SystemLobby(const SystemLobby&) = delete;
  SystemLobby& operator=(const SystemLobby&) = delete;
  ~SystemLobby() override { close(); }

  bool has_reusable_buffers() const override { return true; }
  void announce(const format::Announcement& announcement) override;
  void close() override;

 private:
  Arrivals look() override { return {reusable_buffers(format::kBufferSuffix)}; }

  File file_;
};

/// The programs that wait for a system-wide capture, among a running process and its descendants.
/// It announces nothing, since that would bring in all others too.
class AttachedLobby final : public Lobby {
 public:
  /// `family` gives the pids of those that are alive.
  AttachedLobby(pid_t pid, std::function<std::vector<pid_t>()> family, const Ledger& ledger);

  bool has_reusable_buffers() const override { return true; }
  void announce(const format::Announcement&) override {}
  void close() override {}

 private:
  Arrivals look() override;

  std::function<std::vector<pid_t>()> family_;
  /// That of the process, which may be in a container.
  std::string runtime_;
  /// By a buffer's name: whether it is the family's.
  std::map<std::string, bool> verdicts_;
};

/// One buffer in this user's folder.
class SingleLobby final : public Lobby {
 public:
  explicit SingleLobby(std::string name)
      : place_{open_folder(own_user_folder()), std::move(name)} {}

  bool has_reusable_buffers() const override { return true; }
  void announce(const format::Announcement&) override {}
  void close() override {}

 private:
  Arrivals look() override { return place_.folder ? Arrivals{{place_}} : Arrivals{}; }

  BufferPlace place_;
};

}  // namespace weft
