#include "capture/probes/placements.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/processes.h"
#include "capture/probes/call_tracker.h"
#include "symbols/elf_image.h"

namespace weft::probes {
namespace {

// A tag has the roles, then this bit, and then the position of the group.
constexpr uint32_t kConfinedBit = 1 << 8;
constexpr int kGroupShift = 9;

constexpr size_t kFewProcesses = 4;

}  // namespace

/// Probes stay at their offsets if the file is overwritten, as by cp, and would corrupt the new
/// program. A lease makes a writer wait until we have removed them.
std::shared_ptr<File> Placements::hold(const symbols::Binary& file) {
  std::weak_ptr<File>& known = held_[FileId::of(file)];
  if (auto held = known.lock()) return held;
  const symbols::ElfImage& image = file.elf->image();
  auto held = std::make_shared<File>(File::open(
      fmt::format("/proc/self/fd/{}", image.file().descriptor()), O_RDONLY | O_NONBLOCK));
  // The usual signal would end the recorder; this one only wakes it.
  if (fcntl(held->descriptor(), F_SETSIG, SIGURG) != 0 ||
      fcntl(held->descriptor(), F_SETLEASE, F_RDLCK) != 0) {
    held_.erase(FileId::of(file));
  } else {
    known = held;
  }
  if (image.was_rewritten()) throw Error("its file is being written");
  return held;
}

void Placements::release_files_to_writers() {
  std::erase_if(held_, [this](const auto& entry) {
    const std::shared_ptr<File> file = entry.second.lock();
    if (file && fcntl(file->descriptor(), F_GETLEASE) == F_RDLCK) return false;
    for (Group& group : groups_) {
      if (group.file_id == entry.first) group = {};
    }
    return true;
  });
}

void Placements::add(Purpose purpose, const symbols::Binary& file,
                     const std::map<uint64_t, uint8_t>& roles, bool is_confined) {
  Group group{.purpose = purpose, .file_id = FileId::of(file), .file = hold(file)};
  const auto position = static_cast<uint32_t>(groups_.size());
  for (const auto& [address, role] : roles) {
    if (const auto offset = file.elf->file_offset_of(address))
      group.sites.push_back({*offset, position << kGroupShift | role});
  }
  // A call must not be seen to begin while its end would be missed.
  std::ranges::stable_partition(group.sites,
                                [](TaggedOffset site) { return (site.tag & kEntry) == 0; });
  if (is_confined) {
    group.confined_at = kMinTimestamp;
    cover(group, false);
  } else if (has_started_) {
    group.for_all = uprobes_.place(group.file, group.sites, kAllProcesses);
    for (const auto& [pid, files] : mapped_) {
      if (files.contains(group.file_id)) listener_.placed_late(purpose, files.at(group.file_id));
    }
  }
  groups_.push_back(std::move(group));
}

void Placements::start() {
  has_started_ = true;
  for (Group& group : groups_) {
    try {
      if (group.file) group.for_all = uprobes_.place(group.file, group.sites, kAllProcesses);
    } catch (const Error& error) {
      listener_.refused(group.purpose, error);
      group = {};
    }
  }
}

void Placements::remove(Purpose purpose) {
  for (Group& group : groups_) {
    if (group.purpose == purpose) group = {};
  }
}

void Placements::cover(Group& group, bool is_handover) {
  std::vector<TaggedOffset> sites = group.sites;
  for (TaggedOffset& site : sites) site.tag |= kConfinedBit;
  for (const auto& [pid, files] : mapped_) {
    // A command that has only just started is about to load the file.
    const bool is_expected = is_handover && mapped_.size() <= kFewProcesses;
    if ((!is_expected && !files.contains(group.file_id)) || group.by_process.contains(pid))
      continue;
    Uprobes::Handle& probes = group.by_process[pid];
    try {
      probes = uprobes_.place(group.file, sites, pid);
    } catch (const Error& error) {
      if (process_is_running(static_cast<pid_t>(pid))) listener_.refused(group.purpose, error);
    }
    if (!is_handover) listener_.placed_late(group.purpose, files.at(group.file_id));
  }
}

void Placements::note_mapped(uint32_t pid, FileId file, Timestamp time) {
  has_news_ = mapped_[pid].try_emplace(file, time).second || has_news_;
}

void Placements::note_fork(uint32_t pid, uint32_t parent, Timestamp time) {
  mapped_.try_emplace(pid);
  if (!mapped_.contains(parent)) return;
  for (const auto& [file, since] : mapped_[parent]) note_mapped(pid, file, time);
}

void Placements::note_exec(uint32_t pid) { mapped_[pid].clear(); }

void Placements::note_exit(uint32_t pid) {
  const auto files = mapped_.extract(pid);
  for (Group& group : groups_) {
    if (!group.file || group.for_all || group.by_process.erase(pid) != 0 || files.empty()) continue;
    // It came and went before we could act.
    if (files.mapped().contains(group.file_id))
      listener_.placed_late(group.purpose, files.mapped().at(group.file_id));
  }
}

void Placements::settle() {
  release_files_to_writers();
  for (const uint32_t position : std::exchange(to_confine_, {})) {
    Group& group = groups_[position];
    if (!group.for_all) continue;
    cover(group, true);
    group.confined_at = now();
    group.for_all = {};
  }
  if (!std::exchange(has_news_, false)) return;
  for (Group& group : groups_) {
    if (group.file && !group.for_all) cover(group, false);
  }
}

std::optional<Placements::Site> Placements::site_of(uint32_t tag, Timestamp time) const {
  const uint32_t position = tag >> kGroupShift;
  if (position >= groups_.size()) return std::nullopt;
  const Group& group = groups_[position];
  if (!group.file || ((tag & kConfinedBit) != 0) != (time >= group.confined_at))
    return std::nullopt;
  return Site{group.purpose, static_cast<uint8_t>(tag)};
}

void Placements::note_hit_by_stranger(uint32_t tag, Timestamp time) {
  const uint32_t position = tag >> kGroupShift;
  if (position >= groups_.size() || !groups_[position].for_all || to_confine_.contains(position))
    return;
  if (const auto excess = strangers_.add(position, time)) to_confine_.insert(excess->owner);
}

}  // namespace weft::probes
