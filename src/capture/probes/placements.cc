#include "capture/probes/placements.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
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

FileId inode_of(FileId file) { return {file.device, file.inode}; }

std::shared_ptr<File> reopen(const File& file) {
  return std::make_shared<File>(
      File::open(fmt::format("/proc/self/fd/{}", file.descriptor()), O_RDONLY | O_NONBLOCK));
}

/// While it stays the same, the sites are still the instructions that they were.
size_t fingerprint_of(const File& file, std::span<const TaggedOffset> sites) {
  constexpr uint64_t kReach = 2 * kKiB;
  auto fingerprint = static_cast<size_t>(file.size());
  for (const TaggedOffset& site : sites) {
    std::array<char, 2 * kReach> code{};
    file.read_at(site.offset - std::min(site.offset, kReach),
                 std::as_writable_bytes(std::span(code)));
    fingerprint = fingerprint * 31 + std::hash<std::string_view>()({code.data(), code.size()}) +
                  (site.tag & (kConfinedBit - 1));
  }
  return fingerprint;
}

}  // namespace

/// Probes stay at their offsets if the file is overwritten, as by cp, and would corrupt the new
/// program. A lease makes a writer wait until we have removed them. Null if there is none to have.
std::shared_ptr<File> Placements::lease(FileId id, const File& file) {
  if (auto held = held_[id].lock()) return held;
  auto held = reopen(file);
  // The usual signal would end the recorder; this one only wakes it.
  if (fcntl(held->descriptor(), F_SETSIG, SIGURG) != 0 ||
      fcntl(held->descriptor(), F_SETLEASE, F_RDLCK) != 0) {
    return nullptr;
  }
  held_[id] = held;
  return held;
}

void Placements::release_files_to_writers(Timestamp time) {
  std::erase_if(held_, [&](const auto& entry) {
    const std::shared_ptr<File> file = entry.second.lock();
    if (!file) return true;
    if (fcntl(file->descriptor(), F_GETLEASE) == F_RDLCK) return false;
    const std::shared_ptr<File> unleased = reopen(*file);
    for (Group& group : groups_) {
      if (!group.file || group.file_id != entry.first) continue;
      group.for_all = {};
      group.by_process.clear();
      group.file = {};
      group.pause = {.since = time, .reported = time, .file = unleased};
      listener_.interrupted(group.purpose, time);
    }
    return true;
  });
}

/// The kernel gives no lease while anyone has the file open for writing, or waits to.
void Placements::resume(Group& group) {
  std::shared_ptr<File> file = lease(group.file_id, *group.pause->file);
  if (!file) return;
  if (fingerprint_of(*file, group.sites) != group.fingerprint) {
    group.pause->has_other_code = true;
    if (report_pause(group)) listener_.left_to_writer(group.purpose, group.path);
    return;
  }
  group.file = std::move(file);
  place(group, group.pause->since);
  group.pause.reset();
}

/// Returns whether a subject has lost its probes.
bool Placements::report_pause(Group& group) {
  group.pause->reported = now();
  const bool is_missed = std::ranges::any_of(mapped_, [&](const auto& subject) {
    const auto file = subject.second.find(group.file_id);
    return file != subject.second.end() && file->second < group.pause->since;
  });
  if (is_missed) listener_.placed_late(group.purpose, group.pause->since);
  return is_missed;
}

void Placements::add(Purpose purpose, const symbols::Binary& file,
                     const std::map<uint64_t, uint8_t>& roles, bool is_confined) {
  const symbols::ElfImage& image = file.elf->image();
  Group group{.purpose = purpose, .file_id = inode_of(FileId::of(file)), .path = file.path};
  group.file = lease(group.file_id, image.file());
  if (!group.file) group.file = reopen(image.file());
  if (image.was_rewritten()) throw Error("its file is being written");
  const auto position = static_cast<uint32_t>(groups_.size());
  for (const auto& [address, role] : roles) {
    if (const auto offset = file.elf->file_offset_of(address))
      group.sites.push_back({*offset, position << kGroupShift | role});
  }
  // A call must not be seen to begin while its end would be missed.
  std::ranges::stable_partition(group.sites,
                                [](TaggedOffset site) { return (site.tag & kEntry) == 0; });
  group.fingerprint = fingerprint_of(*group.file, group.sites);

  // A file that has been written comes again as a new one.
  Timestamp missed_from = kMinTimestamp;
  for (Group& older : groups_) {
    if (older.purpose != purpose || older.file_id != group.file_id) continue;
    if (older.pause) {
      missed_from = older.pause->since;
      older = {};
    } else if (older.fingerprint == group.fingerprint) {
      return;
    }
  }
  if (is_confined) group.confined_at = kMinTimestamp;
  if (has_started_) place(group, missed_from);
  groups_.push_back(std::move(group));
}

void Placements::place(Group& group, Timestamp missed_from) {
  if (group.confined_at != kMaxTimestamp) return cover(group, false, missed_from);
  group.for_all = uprobes_.place(group.file, group.sites, kAllProcesses);
  for (const auto& [pid, files] : mapped_) {
    if (files.contains(group.file_id))
      listener_.placed_late(group.purpose, std::max(missed_from, files.at(group.file_id)));
  }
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

void Placements::remove_all() {
  for (Group& group : groups_) {
    if (group.pause && report_pause(group)) listener_.left_to_writer(group.purpose, group.path);
  }
  groups_.clear();
}

void Placements::cover(Group& group, bool is_handover, Timestamp missed_from) {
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
    if (!is_handover)
      listener_.placed_late(group.purpose, std::max(missed_from, files.at(group.file_id)));
  }
}

void Placements::note_mapped(uint32_t pid, FileId file, Timestamp time) {
  has_news_ = mapped_[pid].try_emplace(inode_of(file), time).second || has_news_;
}

void Placements::note_fork(uint32_t pid, uint32_t parent, Timestamp time) {
  mapped_.try_emplace(pid);
  if (!mapped_.contains(parent)) return;
  for (const auto& [file, since] : mapped_[parent]) note_mapped(pid, file, time);
}

void Placements::note_exec(uint32_t pid) { mapped_[pid].clear(); }

void Placements::note_exit(uint32_t pid) {
  const std::map<FileId, Timestamp>& files = mapped_[pid];
  for (Group& group : groups_) {
    if (group.by_process.erase(pid) != 0 || group.for_all || !files.contains(group.file_id))
      continue;
    const Timestamp since = files.at(group.file_id);
    if (group.pause && since < group.pause->since) {
      report_pause(group);
      listener_.left_to_writer(group.purpose, group.path);
    } else if (!group.pause || !group.pause->has_other_code) {
      // It came and went before we could act.
      listener_.placed_late(group.purpose, since);
    }
  }
  mapped_.erase(pid);
}

void Placements::confine(Group& group) {
  cover(group, true);
  group.confined_at = now();
  if (const auto cut = uprobes_.cut_time(group.for_all)) {
    listener_.interrupted(group.purpose, *cut);
    listener_.placed_late(group.purpose, *cut);
  }
  group.for_all = {};
}

void Placements::notice_cuts() {
  for (const Group& group : groups_) {
    std::optional<Timestamp> cut = uprobes_.cut_time(group.for_all);
    for (const auto& [pid, probes] : group.by_process) {
      if (!cut) cut = uprobes_.cut_time(probes);
    }
    if (cut) listener_.cut_off(group.purpose, *cut);
  }
}

void Placements::settle(Timestamp time) {
  for (const uint32_t position : std::exchange(to_confine_, {})) {
    if (groups_[position].for_all) confine(groups_[position]);
  }
  notice_cuts();
  release_files_to_writers(time);
  for (Group& group : groups_) {
    try {
      if (group.pause && !group.pause->has_other_code) resume(group);
    } catch (const Error& error) {
      listener_.refused(group.purpose, error);
      group.file = {};
      group.pause->has_other_code = true;
    }
    if (group.pause && time - group.pause->reported > kSecond) report_pause(group);
  }
  if (!std::exchange(has_news_, false) || !has_started_) return;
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
