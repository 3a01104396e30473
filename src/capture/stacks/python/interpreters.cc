#include "capture/stacks/python/interpreters.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/processes.h"
#include "capture/stacks/python/code.h"

namespace weft::stacks::python {
namespace {

constexpr int kMostAttempts = 8;
/// If a reading is interrupted for longer, its frames may be those of different stacks.
constexpr Duration kLongestBreak = 100 * kMicrosecond;
constexpr double kShareForSearches = 0.01;
constexpr Duration kCostOfBlock = kMicrosecond;
constexpr size_t kMostPaths = 1024;
constexpr size_t kMostOthers = 1024;

/// A clock that stands still while the calling thread runs.
Timestamp time_off_cpu() { return now() - thread_cpu_time(); }

}  // namespace

Interpreter::Interpreter(const Layout& layout, uint64_t runtime)
    : layout_(layout), runtime_(runtime), searches_(kShareForSearches, 10 * kMillisecond, now()) {}

std::optional<Reading> Interpreter::read(uint32_t tid) {
  if (auto reading = read_known(tid)) return reading;
  find_threads_anew(tid);
  return read_known(tid);
}

void Interpreter::find_threads_anew(uint32_t tid) {
  const Timestamp time = now();
  searches_.spend(0, time);
  if (searches_.debt() != 0) return;
  Memory memory(tid, search_blocks_);
  const HashMap<uint32_t, uint64_t> states = find_threads(memory, layout_, runtime_);
  std::erase_if(threads_, [&](const auto& entry) { return !states.contains(entry.first); });
  for (const auto& [its_tid, state] : states) threads_[its_tid].state = state;
  searches_.spend(std::ssize(search_blocks_.addresses) * kCostOfBlock, time);
}

std::optional<Reading> Interpreter::read_known(uint32_t tid) {
  const auto known = threads_.find(tid);
  if (known == threads_.end()) return std::nullopt;
  Thread& thread = known->second;
  history_.pause();
  uint32_t looks = 0;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const Timestamp begin = now();
    const Timestamp before = time_off_cpu();
    const std::optional<FrameChain> chain =
        read_chain(thread.frame_blocks, layout_, thread.state, tid);
    if (!chain) continue;
    if (chain->empty()) break;
    std::optional<Reading> reading = name(tid, thread, *chain);
    if (!reading || time_off_cpu() - before > kLongestBreak) continue;
    reading->begin = begin;
    reading->end = now();
    std::vector<Frame>& frames = reading->frames;
    const size_t sure = history_.count_sure(frames);
    if (sure < frames.size() && ++looks < CodeHistory::kLooksInARow) continue;
    if (sure == 0) break;
    frames.erase(frames.begin(), frames.end() - static_cast<ptrdiff_t>(sure));
    for (Frame& frame : frames) make_absolute(tid, frame.location.file);
    return reading;
  }
  return std::nullopt;
}

/// Names are read anew each time. Another code object may have taken the place of one that was
/// seen, and telling the two apart would take the same reads.
std::optional<Reading> Interpreter::name(uint32_t tid, Thread& thread,
                                         std::span<const RawFrame> chain) {
  Reading reading;
  Memory memory(tid, thread.code_blocks);
  // A running thread may return between our finding its innermost frame and copying that. Its
  // caller's place may then hold another function.
  while (!chain.empty() && has_returned(memory, layout_, chain.front())) chain = chain.subspan(1);
  reading.frames.reserve(chain.size());
  for (const RawFrame& raw : chain) {
    Frame frame = name_frame(memory, layout_, raw);
    if (memory.failed()) return std::nullopt;
    if (!frame.location.function.empty()) reading.frames.push_back(std::move(frame));
  }
  // What is alive after its names were copied was alive while they were.
  Memory later(tid, thread.head_blocks);
  for (const RawFrame& raw : chain) {
    if (is_alive(later, layout_, raw.code)) continue;
    // A read that has failed says nothing of the code.
    if (!later.failed()) history_.distrust(raw.code);
    return std::nullopt;
  }
  return reading.frames.empty() ? std::nullopt : std::optional(std::move(reading));
}

/// Only if that names a file: the process may have changed its folder, and "<string>" is none.
void Interpreter::make_absolute(uint32_t tid, std::string& path) {
  if (path.starts_with('/') || path.starts_with('<')) return;
  if (absolute_paths_.size() >= kMostPaths) absolute_paths_.clear();
  const auto [entry, is_new] = absolute_paths_.try_emplace(path, path);
  if (is_new) {
    std::error_code error;
    const std::filesystem::path folder = fmt::format("/proc/{}/cwd", tid);
    if (is_regular_file(folder / path, error))
      entry->second = (read_symlink(folder, error) / path).lexically_normal();
  }
  path = entry->second;
}

void Interpreters::add(uint32_t pid, Interpreter interpreter) {
  const std::lock_guard lock(mutex_);
  processes_.insert_or_assign(pid, std::move(interpreter));
}

bool Interpreters::empty() {
  const std::lock_guard lock(mutex_);
  return processes_.empty();
}

void Interpreters::keep_only(const std::function<bool(uint32_t)>& is_kept) {
  const std::lock_guard lock(mutex_);
  std::erase_if(processes_, [&](const auto& entry) { return !is_kept(entry.first); });
}

std::optional<Reading> Interpreters::read(uint32_t pid, uint32_t tid) {
  const std::lock_guard lock(mutex_);
  if (const auto known = processes_.find(pid); known != processes_.end())
    return known->second.read(tid);
  if (processes_.empty() || others_.contains(pid)) return std::nullopt;
  const auto parent = processes_.find(read_process_stat(pid).value_or(ProcessStat()).parent);
  if (parent != processes_.end())
    return processes_.emplace(pid, parent->second.fork()).first->second.read(tid);
  if (others_.size() >= kMostOthers) others_.clear();
  others_.insert(pid);
  return std::nullopt;
}

}  // namespace weft::stacks::python
