#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/units.h"
#include "capture/ledger.h"
#include "capture/programs/beacon.h"
#include "capture/programs/lobby.h"

namespace weft {

/// Throws unless the runtime folder has room for the smallest buffer.
void require_room_for_a_buffer();

/// A folder in shared memory, for the programs that are given its name.
class CaptureFolder final : public Lobby {
 public:
  CaptureFolder(const format::Announcement& announcement, const Ledger& ledger);
  CaptureFolder(const CaptureFolder&) = delete;
  CaptureFolder& operator=(const CaptureFolder&) = delete;
  ~CaptureFolder() override { remove(path_); }

  const std::string& path() const { return path_; }
  const CaptureBeacon& beacon() const { return *beacon_; }

  bool has_reusable_buffers() const override { return false; }
  format::Commons* commons() const override { return commons_.get(); }
  void announce(const format::Announcement& announcement) override;
  void close() override { close(path_); }

  void dismantle() override { remove(path_); }

  // Also for that of a killed recorder.
  static void close(const std::string& path);
  static void remove(const std::string& path);

 private:
  bool may_have_changed() override;
  std::vector<Failure> take_absences() override { return beacon_->take_absences(); }
  Arrivals look() override { return look_in(folder_, format::kBufferSuffix); }

  std::string path_;
  std::shared_ptr<const File> folder_;
  File settings_;
  std::shared_ptr<format::Commons> commons_;
  std::optional<CaptureBeacon> beacon_;
  timespec modified_{};
  Timestamp modified_seen_;
  Timestamp looked_;
};

}  // namespace weft
