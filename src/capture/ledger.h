#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"

namespace weft {

/// Where buffers and ledgers are: /dev/shm, unless WEFT_RUNTIME_DIR names another folder.
std::string runtime_folder();

/// A recorder's list of all that it has made or changed, each noted beforehand. It holds a lock on
/// that file, and removes it last. So one that is not locked tells what a killed recorder left.
class Ledger {
 public:
  enum Key : char {
    kPid = 'p',
    kFirstSync = 'c',
    kFlushPeriod = 'w',
    kStem = 'o',
    kPartial = 'f',
    kPrivate = 'u',
    kScrap = 'x',
    kScrapFolder = 'y',
    kHeldEvents = 'h',
    kCaptureFolder = 'd',
    /// Another runtime folder, in which programs have been woken.
    kRuntimeFolder = 't',
    kAnnouncement = 'a',
    kInstance = 'i',
    kSystemSource = 'k',
    kSwitch = 's',
    kSwitchValue = 'v',
    kReady = 'r',
    kDevice = 'e',
    kDaemon = 'n',
    /// The partial file is a board's, and has that extension: nothing of this machine may go into
    /// it.
    kFromBoard = 'b',
  };

  /// With a name that is new.
  static Ledger create();
  /// Nothing if another recorder has that name.
  static std::optional<Ledger> create(const std::string& name);
  /// What that recorder has noted last for `key`.
  static std::optional<std::string> peek(const std::string& name, Key key);
  /// This user's ledgers that have no recorder. They are now ours.
  static std::vector<Ledger> take_abandoned();
  /// Whose they are: only this user, unless that is root.
  static std::set<uid_t> owners_of_abandoned();
  /// Whether anybody's ledger in `folder` has that entry, or may have since it cannot be read.
  static bool may_be_noted_in(const std::string& folder, Key key, const std::string& value);
  /// The name that recorders agree on for an output, so that they learn of each other.
  static std::string name_for(const std::string& output);
  /// Each entry of a ledger's text is its key, its value and a NUL.
  static std::vector<std::string> values_in(const std::string& text, Key key);

  Ledger(Ledger&&) = default;
  Ledger& operator=(Ledger&&) = default;
  ~Ledger() { close(); }

  /// There is nothing left to undo.
  void close();

  void note(Key key, const std::string& value) const;
  std::vector<std::string> all(Key key) const;
  std::optional<std::string> last(Key key) const;

 private:
  explicit Ledger(File file) : file_(std::move(file)) {}

  File file_;
};

}  // namespace weft
