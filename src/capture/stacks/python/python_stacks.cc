#include "capture/stacks/python/python_stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "capture/stacks/python/merge.h"

namespace weft::stacks::python {
namespace {

constexpr Duration kLinger = 5 * kSecond;
constexpr size_t kMostBuilds = 4096;
/// So many samples in Python code without one reading mean that the layout is not what we think.
constexpr int kMostMisses = 100;

}  // namespace

PythonStacks::PythonStacks(const Subjects& subjects, Places& places,
                           std::vector<const PerfRing*> rings,
                           std::function<void(const std::string&)> tell)
    : subjects_(subjects), places_(places), rings_(std::move(rings)), tell_(std::move(tell)) {}

const PythonStacks::Process* PythonStacks::find(uint32_t pid) const {
  const auto known = processes_.find(pid);
  const auto subject = subjects_.all().find(pid);
  const bool is_same = known != processes_.end() && subject != subjects_.all().end() &&
                       known->second.since == subject->second.since;
  return is_same ? &known->second : nullptr;
}

void PythonStacks::notice(uint32_t pid, const symbols::AddressSpace& space) {
  if (find(pid) != nullptr) return;
  if (builds_.size() >= kMostBuilds) builds_.clear();
  const symbols::Binary* last = nullptr;
  for (const symbols::CodeAddress& code : places_.last_calls().frames) {
    if (std::exchange(last, code.binary) == code.binary || code.binary == nullptr ||
        !code.binary->elf)
      continue;
    const auto [entry, is_new] = builds_.try_emplace(code.binary->id);
    if (is_new) entry->second = Build::of(*code.binary->elf);
    if (!entry->second) continue;
    if (const auto address = space.address_of(code))
      add(pid, *entry->second, code.binary->id, *address - code.address);
    return;
  }
}

void PythonStacks::add(uint32_t pid, const Build& build, uint64_t binary, uint64_t load_offset) {
  if (!build.layout) {
    return complain(pid, fmt::format("it runs {}, and Weft knows the releases of 64-bit CPython "
                                     "3.{} to 3.{}",
                                     build.name, kOldestMinor, kNewestMinor));
  }
  const uint64_t runtime = build.runtime_address + load_offset;
  if (!may_read(pid, runtime)) {
    return complain(pid,
                    "only its debugger may read its memory; run as root, or sysctl "
                    "kernel.yama.ptrace_scope=0");
  }
  processes_[pid] = {subjects_.all().at(pid).since, binary};
  interpreters_.add(pid, {*build.layout, runtime});
  newcomers_.push_back(pid);
  places_.keep_registers(true);
}

bool PythonStacks::update(Timestamp time) {
  if (processes_.empty() && !reader_) return false;
  std::erase_if(processes_, [&](const auto& entry) { return find(entry.first) == nullptr; });
  interpreters_.keep_only([&](uint32_t pid) { return processes_.contains(pid); });
  if (!processes_.empty()) wanted_until_ = time + kLinger;
  if (time >= wanted_until_) {
    reader_.reset();
    readings_.clear();
    places_.keep_registers(false);
  } else if (!reader_ && !processes_.empty()) {
    try {
      reader_.emplace(interpreters_, rings_);
    } catch (const std::system_error& error) {
      complain(processes_.begin()->first,
               fmt::format("a thread cannot start ({}); raise ulimit -u", error.what()));
    }
  }
  return reader_.has_value();
}

void PythonStacks::take_readings(Timestamp since) {
  if (!reader_) return;
  std::erase_if(readings_, [&](const auto& entry) { return entry.second.begin < since; });
  reader_->take(readings_);
}

const Reading* PythonStacks::reading_after(const PerfRecord& record) {
  if (!reader_ || find(record.pid) == nullptr) return nullptr;
  Process& process = processes_.at(record.pid);
  const auto next = readings_.lower_bound({record.tid, record.time});
  if (next != readings_.end() && next->first.first == record.tid) {
    process.misses.reset();
    return &next->second;
  }
  const auto is_loop = [&](const symbols::CodeAddress& code) {
    return is_evaluation_loop(*places_.user_place(code));
  };
  if (process.misses && record.time > process.noticed &&
      std::ranges::any_of(places_.last_calls().frames, is_loop) && ++*process.misses == kMostMisses)
    complain(record.pid, "its Python keeps its frames in a way that Weft does not know");
  return nullptr;
}

void PythonStacks::merge_sample(const PerfRecord& record, const RawStack& raw, Stack& stack) {
  const Reading* reading = reading_after(record);
  if (reading != nullptr)
    Merger(places_, find(record.pid)->binary, *reading).merge_sample(record.time, raw, stack);
}

bool PythonStacks::merge_look(uint32_t pid, const Reading& reading, Stack& stack) {
  const Process* process = find(pid);
  return process != nullptr && Merger(places_, process->binary, reading).merge_wait(stack);
}

std::optional<Waits::LateStack> PythonStacks::merge_switch(const PerfRecord& record, Stack stack) {
  const Reading* reading = reading_after(record);
  if (reading == nullptr || !merge_look(record.pid, *reading, stack)) return std::nullopt;
  return Waits::LateStack{reading->end, std::move(stack)};
}

void PythonStacks::complain(uint32_t pid, std::string_view reason) {
  if (std::exchange(has_complained_, true)) return;
  tell_(
      fmt::format("the call stacks of process {} lack Python's functions, since {}", pid, reason));
}

}  // namespace weft::stacks::python
