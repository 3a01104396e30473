#include "capture/probes/prober.h"

#include <fmt/core.h>

#include "capture/probes/probe_sites.h"
#include "capture/system/proc.h"
#include "symbols/elf_image.h"

namespace weft::probes {
namespace {

constexpr size_t kMostConsideredFiles = 1 << 16;
/// A launcher such as make has started it by then, if it is going to.
constexpr Duration kTimeToStartPython = 2 * kSecond;

const symbols::Function* find_catcher(symbols::Binary& file) {
  const auto functions = file.elf->functions();
  const auto found = std::ranges::find(functions, "__cxa_begin_catch", &symbols::Function::symbol);
  return found != functions.end() ? &*found : nullptr;
}

}  // namespace

Prober::Prober(const SystemContext& context, Uprobes& uprobes, Subjects& subjects,
               CallWriter& writer, PythonSource* python)
    : tell_(context.tell),
      subjects_(subjects),
      writer_(writer),
      python_(python),
      chooser_(context.wanted, context.tell,
               [this](const std::string& wish) { return may_be_python(wish); }),
      placements_(uprobes, listen_to_placements()),
      return_places_(placements_, binaries_,
                     [this](const symbols::Binary& file) { return is_confined(file); }) {}

Placements::Listener Prober::listen_to_placements() {
  Placements::Listener listener;
  listener.placed_late = [this](Purpose purpose, Timestamp since) {
    if (!purpose.is_helper && since != kMinTimestamp)
      writer_.note_gap(purpose.function, format::ProbeGap::kPlacedLate, since, now());
  };
  listener.refused = [this](Purpose purpose, const Error& error) {
    if (purpose.is_helper) return;
    tell_once(error.what(),
              fmt::format("cannot probe {}: {}", writer_.name_of(purpose.function), error.what()));
  };
  listener.interrupted = [this](Purpose purpose, Timestamp time) {
    gone_.emplace_back(purpose, time);
  };
  listener.cut_off = [this](Purpose purpose, Timestamp time) { switch_off(purpose, time, ""); };
  listener.left_to_writer = [this](Purpose purpose, const std::string& path) {
    if (purpose.is_helper) return;
    tell_once(path, fmt::format("the probes in {} stay off, since it was written while in use; "
                                "replace such a file with mv or install",
                                base_name_of(path)));
  };
  return listener;
}

void Prober::foresee(const Forecast& forecast) {
  // The launch will say what is wrong with the command.
  if (forecast.paths.empty()) return;
  for (const std::string& path : forecast.paths) {
    if (const CodeFile file = open_code_file(path)) consider(file);
  }
  place_chosen(true);
  if (python_ == nullptr || python_->is_expected()) return check_lacks(forecast.is_complete);
  check_lacks_at_ = now() + kTimeToStartPython;
}

void Prober::join(std::span<const uint32_t> pids, bool is_first) {
  for (const uint32_t pid : pids) {
    for (const symbols::Mapping& mapping : symbols::read_mappings(static_cast<pid_t>(pid)))
      note_mapped(pid, mapping, kMinTimestamp);
  }
  if (!is_first) return;
  place_chosen(true);
  check_lacks(true);
}

void Prober::check_lacks(bool is_final) {
  for (const MissingFunction& missing : chooser_.explain_lacks(false)) {
    if (is_final) throw UsageError(missing.line);
    if (missing.is_likely_mistake) tell_(missing.line + " (recording, in case it is loaded later)");
  }
}

void Prober::conclude() {
  placements_.remove_all();
  for (const MissingFunction& missing : chooser_.explain_lacks(true)) tell_of_lack(missing);
  for (const std::string& stream : writer_.empty_streams())
    tell_of_lack(chooser_.explain_no_calls(stream));
}

void Prober::tell_of_lack(const MissingFunction& missing) {
  if (may_be_python(missing.wish)) return python_->note_native_lack(missing);
  tell_(missing.line);
}

bool Prober::may_be_python(const std::string& wish) const {
  return python_ != nullptr && python_->may_take(wish);
}

/// A name for frames means one function, so a Python one replaces any other. A glob means all its
/// matches, but not those in the interpreter and the C library, which have a function for most
/// words.
void Prober::yield_to_python() {
  if (python_ == nullptr) return;
  chooser_.yield_if([this](const std::string& wish) { return python_->has_taken(wish); });
  std::erase_if(provisional_, [this](const auto& entry) {
    const auto& [function, choice] = entry;
    if (!python_->has_taken(choice.wish)) return false;
    take_off({function}, now());
    writer_.withdraw(function);
    if (!choice.is_under_python && std::ranges::count(writer_.empty_streams(), choice.wish) == 0) {
      tell_once(choice.wish,
                fmt::format("--per {0} means a Python function; for the native one, give {1}:{0}",
                            choice.wish, base_name_of(choice.path)));
    }
    return true;
  });
}

void Prober::note_mapped(uint32_t pid, const symbols::Mapping& mapping, Timestamp time) {
  const CodeFile file = binaries_.open(static_cast<pid_t>(pid), mapping);
  if (!file || !file->elf || !file->path.starts_with('/')) return;
  placements_.note_mapped(pid, FileId::of(*file), time);
  return_places_.forget(pid);
  consider(file);
}

void Prober::note_exec(uint32_t pid) {
  placements_.note_exec(pid);
  return_places_.forget(pid);
}

void Prober::note_exit(uint32_t pid) {
  placements_.note_exit(pid);
  return_places_.forget(pid);
}

void Prober::consider(const CodeFile& file) {
  if (considered_.size() >= kMostConsideredFiles || !considered_.insert(FileId::of(*file)).second)
    return;
  // It takes long to read the symbols of a framework's libraries.
  if (chooser_.has_yielded_all()) return;
  has_new_files_ = true;
  chooser_.consider(file);
  if (is_program(*file)) new_programs_.push_back(file);
  if (find_catcher(*file) != nullptr) catchers_.push_back(file);
}

void Prober::settle(Timestamp time) {
  placements_.settle(time);
  if (time >= check_lacks_at_) {
    check_lacks_at_ = kMaxTimestamp;
    check_lacks(false);
  }
  try {
    if (has_new_files_) place_chosen(false);
  } catch (const UsageError& error) {
    tell_(error.what());
  }
}

void Prober::place_chosen(bool is_strict) {
  const std::vector<Choice> choices = chooser_.choose();
  has_new_files_ = false;
  std::vector<CodeFile> callers = std::exchange(new_programs_, {});
  std::vector<ReturnPlaces::Callee> callees;
  for (const Choice& choice : choices) {
    const uint32_t function = writer_.define(choice.name, choice.stream);
    if (python_ != nullptr) note_provisional(choice, function);
    try {
      if (off_.contains(function) || !place(choice, function)) continue;
      callees.push_back({function, &choice});
      if (std::ranges::count(callers, choice.file) == 0) callers.push_back(choice.file);
    } catch (const Error& error) {
      const std::string line = fmt::format("cannot probe {} in {}: {}", choice.name,
                                           base_name_of(choice.file->path), error.what());
      if (is_strict && !choice.stream.empty() && !may_be_python(choice.wish)) throw Error(line);
      tell_once(error.what(), line);
    }
  }
  if (has_probes_) place_catchers();
  for (const CodeFile& file : callers) return_places_.foresee(*file, callees);
}

void Prober::note_provisional(const Choice& choice, uint32_t function) {
  const bool is_under_python = lies_under_python(*choice.file);
  if (is_under_python || !choice.stream.empty())
    provisional_.try_emplace(function,
                             Provisional{choice.wish, choice.file->path, is_under_python});
  // The user's native program is meant before the Python library of the script that starts it.
  if (!is_under_python && is_program(*choice.file) && !choice.file->path.starts_with("/usr/bin/"))
    python_->note_program_function(choice.stream);
}

/// Returns whether it needs probes where it returns to.
bool Prober::place(const Choice& choice, uint32_t function) {
  ProbeSites sites;
  for (const symbols::Function& body : choice.bodies) add_sites(*choice.file->elf, body, sites);
  if (!sites.has_entry) throw Error("its code has no safe place for a probe; probe its caller");
  placements_.add({function}, *choice.file, sites.roles, is_confined(*choice.file));
  has_probes_ = true;
  if (sites.needs_return_places) with_tail_calls_.insert(function);
  return sites.needs_return_places;
}

void Prober::place_catchers() {
  for (const CodeFile& file : std::exchange(catchers_, {})) {
    ProbeSites sites;
    add_sites(*file->elf, *find_catcher(*file), sites);
    std::erase_if(sites.roles, [](const auto& site) { return (site.second & kEntry) == 0; });
    for (auto& [address, roles] : sites.roles) roles = kCatch;
    try {
      if (sites.has_entry) placements_.add({0, true}, *file, sites.roles, is_confined(*file));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // A call that throws is then incomplete.
    }
  }
}

/// The command's pid is not known before it runs, so its first probes are for all processes.
bool Prober::is_confined(const symbols::Binary& file) {
  if (!placements_.has_started()) return false;
  if (now() - shared_inodes_time_ > 10 * kSecond) {
    shared_inodes_.clear();
    for (const uint32_t pid : numbered_entries("/proc")) {
      if (subjects_.find(pid) != nullptr) continue;
      for (const symbols::Mapping& mapping : symbols::read_mappings(static_cast<pid_t>(pid)))
        shared_inodes_.insert(mapping.inode);
    }
    shared_inodes_time_ = now();
  }
  return shared_inodes_.contains(FileId::of(file).inode);
}

bool Prober::examine(uint32_t tag, Hit& hit) {
  if (subjects_.find(hit.pid) == nullptr) {
    placements_.note_hit_by_stranger(tag, hit.time);
    return false;
  }
  const std::optional<Placements::Site> site = placements_.site_of(tag, hit.time);
  if (!site) return false;
  hit.function = site->purpose.function;
  hit.roles = site->roles;
  // A frame is worth a probe that may turn out not to be needed.
  const bool begins_frame = (hit.roles & kEntry) != 0 && writer_.makes_frames(hit.function);
  if ((hit.roles & kTailCall) != 0 || (begins_frame && with_tail_calls_.contains(hit.function)))
    hit.return_is_probed = return_places_.learn(hit);

  if (const auto excess = budget_.add(site->purpose.number(), hit.time)) {
    switch_off(Purpose::from_number(excess->owner), hit.time,
               fmt::format(" ({} times a second)", format_count(excess->hits_per_second)));
  }
  return true;
}

void Prober::take_off(Purpose purpose, Timestamp time) {
  placements_.remove({purpose.function, true});
  return_places_.give_up(purpose.function);
  gone_.emplace_back(purpose, time);
  if (purpose.is_helper) return;
  placements_.remove(purpose);
  off_.insert(purpose.function);
}

void Prober::switch_off(Purpose purpose, Timestamp time, const std::string& rate) {
  take_off(purpose, time);
  last_switch_off_ = time;
  if (purpose.is_helper) return;
  writer_.note_gap(purpose.function, format::ProbeGap::kSwitchedOff, time, time);
  tell_(describe_switch_off(writer_.name_of(purpose.function), rate));
}

void Prober::prune(CallTracker& calls) {
  for (const auto& gone : std::exchange(gone_, {})) {
    calls.abandon_if(gone.second, [purpose = gone.first](const OpenCall& call) {
      return call.entry.function == purpose.function && (!purpose.is_helper || call.tail_call);
    });
  }
}

void Prober::tell_once(const std::string& topic, const std::string& line) {
  if (told_.insert(topic).second) tell_(line);
}

}  // namespace weft::probes
