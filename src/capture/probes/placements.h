// The probes that are in place, and in which processes.
//
// Probes are first for all processes, since only those catch the first calls of a child. They are
// confined to the subjects, each by itself, once other processes would pay for them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "base/error.h"
#include "capture/probes/hit_budget.h"
#include "capture/probes/program_files.h"
#include "capture/probes/uprobes.h"

namespace weft::probes {

/// What a group of probes is for.
struct Purpose {
  /// 0 for the probes that see exceptions being caught.
  uint32_t function = 0;
  /// It only finds the ends of some calls, which are still recorded without it.
  bool is_helper = false;

  uint32_t number() const { return function << 1 | (is_helper ? 1 : 0); }
  static Purpose from_number(uint32_t number) { return {number >> 1, (number & 1) != 0}; }
  bool operator==(const Purpose&) const = default;
};

class Placements {
 public:
  struct Listener {
    /// A process has had the code since `since`, but no probes until now.
    std::function<void(Purpose, Timestamp since)> placed_late;
    std::function<void(Purpose, const Error&)> refused;
    /// The calls that were open at that time may have ended unseen.
    std::function<void(Purpose, Timestamp)> interrupted;
    /// Its probes fired too often while the recorder was late.
    std::function<void(Purpose, Timestamp)> cut_off;
    /// A process goes without probes, since the file at this path is or was written.
    std::function<void(Purpose, const std::string&)> left_to_writer;
  };

  Placements(Uprobes& uprobes, Listener listener)
      : uprobes_(uprobes), listener_(std::move(listener)) {}

  /// Places the probes that have been added so far, for all processes.
  void start();
  bool has_started() const { return has_started_; }

  /// `roles` are by address. Throws an Error.
  void add(Purpose purpose, const symbols::Binary& file, const std::map<uint64_t, uint8_t>& roles,
           bool is_confined);
  void remove(Purpose purpose);
  void remove_all();

  // What the subjects do. `settle` acts on it.
  void note_mapped(uint32_t pid, FileId file, Timestamp time);
  void note_fork(uint32_t pid, uint32_t parent, Timestamp time);
  void note_exec(uint32_t pid);
  void note_exit(uint32_t pid);
  /// All hits until `time` have been read.
  void settle(Timestamp time);

  struct Site {
    Purpose purpose;
    uint8_t roles;
  };
  /// Of a subject's hit. Nothing if its probe has been removed or replaced.
  std::optional<Site> site_of(uint32_t tag, Timestamp time) const;
  void note_hit_by_stranger(uint32_t tag, Timestamp time);

 private:
  struct Group {
    Purpose purpose;
    /// Of the inode, whenever that was written.
    FileId file_id;
    std::string path;
    /// Of the code around the sites.
    size_t fingerprint = 0;
    /// With the lease. Null once the group has been removed, and while a writer has the file.
    std::shared_ptr<File> file;
    std::vector<TaggedOffset> sites;
    Uprobes::Handle for_all;
    /// From then on, the hits that count are those of `by_process`.
    Timestamp confined_at = kMaxTimestamp;
    std::map<uint32_t, Uprobes::Handle> by_process;

    /// From when a writer has asked for the file, until the probes are back.
    struct Pause {
      Timestamp since;
      Timestamp reported;
      /// Without a lease.
      std::shared_ptr<File> file;
      bool has_other_code = false;
    };
    std::optional<Pause> pause;
  };

  std::shared_ptr<File> lease(FileId id, const File& file);
  void place(Group& group, Timestamp missed_from);
  void cover(Group& group, bool is_handover, Timestamp missed_from = kMinTimestamp);
  void confine(Group& group);
  void notice_cuts();
  void release_files_to_writers(Timestamp time);
  void resume(Group& group);
  bool report_pause(Group& group);

  Uprobes& uprobes_;
  Listener listener_;
  std::deque<Group> groups_;
  std::map<FileId, std::weak_ptr<File>> held_;
  /// For each subject, since when it has had each file.
  std::map<uint32_t, std::map<FileId, Timestamp>> mapped_;
  bool has_started_ = false;
  bool has_news_ = false;
  /// Other processes may lose about a thousandth of a CPU.
  HitBudget strangers_{200, 100};
  std::set<uint32_t> to_confine_;
};

}  // namespace weft::probes
