#include "capture/stacks/wait_watcher.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>

#include "capture/system/perf_follower.h"

namespace weft::stacks {
namespace {

/// A thread that has not run for this long is looked at in turn with the others like it.
constexpr Duration kQuietAfter = 3 * kSecond;
constexpr size_t kQuietLooksPerRound = 8;
/// However usual, a wait that lasts longer is copied.
constexpr uint32_t kMostUsualRounds = 16;
/// A wait is usual only where the thread keeps coming back. One that is rare may be what made a
/// frame late, even if the last one there was longer.
constexpr uint64_t kRareAfterLooks = 4;
/// A Python stack takes a few times as long to copy, and a Python service has many threads.
constexpr Duration kPythonDiscount = 4;
/// These bound the memory of the copies.
constexpr size_t kCopiesPerRound = 64;
constexpr size_t kMostSightings = 1024;
constexpr size_t kMostThreads = 65'536;

/// Of one CPU. The rounds alone take a third of the least.
double share_for(size_t cpus) { return std::clamp(0.003 * static_cast<double>(cpus), 0.008, 0.02); }

}  // namespace

WaitWatcher::WaitWatcher(bool sees_kernel, size_t cpus, python::Interpreters& python)
    : python_(python),
      sees_kernel_(sees_kernel),
      cpus_(cpus),
      allowance_(share_for(cpus), 20 * kMillisecond, now()),
      thread_([this] { run(); }) {
  // It preempts nobody as it wakes, and unlike the recorder's thread it is never starved.
  const sched_param none{};
  pthread_setschedparam(thread_.native_handle(), SCHED_BATCH, &none);
}

WaitWatcher::~WaitWatcher() {
  {
    const std::lock_guard lock(mutex_);
    must_end_ = true;
  }
  end_signal_.notify_one();
  thread_.join();
}

void WaitWatcher::add(uint32_t pid, uint32_t tid) {
  const std::lock_guard lock(mutex_);
  newcomers_.emplace_back(pid, tid);
}

WaitWatcher::News WaitWatcher::take_news() {
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, {});
}

void WaitWatcher::run() {
  Duration spent = thread_cpu_time();
  std::unique_lock lock(mutex_);
  for (Timestamp due = now(); !end_signal_.wait_for(lock, std::chrono::nanoseconds(due - now()),
                                                    [this] { return must_end_; });) {
    const auto newcomers = std::exchange(newcomers_, {});
    copies_left_ = news_.sightings.size() < kMostSightings ? kCopiesPerRound : 0;
    lock.unlock();

    const Timestamp start = now();
    News news;
    admit(newcomers, news);
    make_round(news);
    const Duration before = std::exchange(spent, thread_cpu_time());
    allowance_.spend((spent - before) / (python_.empty() ? 1 : kPythonDiscount), now());
    due = start + std::max(kRoundPeriod, allowance_.debt());

    lock.lock();
    news_.switches += news.switches;
    std::ranges::move(news.sightings, std::back_inserter(news_.sightings));
  }
}

void WaitWatcher::admit(const std::vector<std::pair<uint32_t, uint32_t>>& newcomers, News& news) {
  for (const auto& [pid, tid] : newcomers) {
    if (threads_.size() >= kMostThreads) return;
    if (const auto known = threads_.find(tid); known != threads_.end() && known->second.is_copied)
      news.sightings.push_back({known->second.pid, tid, known->second.last_look});
    threads_.insert_or_assign(tid, Thread{pid, ThreadViewer(tid, sees_kernel_), {}, {}, now()});
  }
}

void WaitWatcher::make_round(News& news) {
  const Timestamp quiet_since = now() - kQuietAfter;
  const uint32_t resume_after = std::exchange(last_quiet_thread_, 0);
  // Open files make a look quicker, but the rest of the recorder cannot do without them.
  const size_t kept_descriptors = descriptor_limit() / 4;
  size_t quiet_looks = 0;
  all_switches_ = 0;
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    auto& [tid, thread] = *entry;
    bool is_due = thread.last_run >= quiet_since;
    if (!is_due && tid > resume_after && quiet_looks < kQuietLooksPerRound) {
      is_due = true;
      thread.viewer.rest();
      if (++quiet_looks == kQuietLooksPerRound) last_quiet_thread_ = tid;
    }
    const bool is_alive = !is_due || look(tid, thread, news);
    thread.viewer.close_from(kept_descriptors);
    entry = is_alive ? std::next(entry) : threads_.erase(entry);
  }
  news.switches = std::max<uint64_t>(news.switches, all_switches_ / cpus_);
}

void WaitWatcher::Thread::begin_wait(WaitPoint point) {
  const auto habit = std::ranges::find(habits.begin(), habits.end() - 1, point, &Habit::point);
  const bool is_kept_up = habit->point == point && looks - habit->last_look <= kRareAfterLooks;
  usual_rounds = is_kept_up ? habit->rounds : 0;
  std::rotate(habits.begin(), habit, habit + 1);
  habits.front() = {point};
}

bool WaitWatcher::look(uint32_t tid, Thread& thread, News& news) {
  const Timestamp time = now();
  const std::optional<uint64_t> runs = thread.viewer.count_runs();
  if (runs != thread.runs) {
    if (std::exchange(thread.is_copied, false))
      news.sightings.push_back({thread.pid, tid, thread.last_look});
    thread.rounds = 0;
  }
  if (!runs) return false;
  const uint64_t switches = *runs - thread.runs.value_or(*runs);
  all_switches_ += switches;
  news.switches = std::max(news.switches, switches);
  thread.runs = runs;
  thread.last_look = time;
  ++thread.looks;
  if (!thread.is_copied) thread.last_run = time;

  if (thread.rounds == 0) {
    const std::optional<WaitPoint> point = thread.viewer.find_wait();
    if (!point) return true;
    thread.begin_wait(*point);
  }
  thread.habits.front().rounds = ++thread.rounds;
  thread.habits.front().last_look = thread.looks;
  // When time is short, it goes to the waits that are rare, or longer than before.
  const bool is_usual = thread.rounds <= std::min(thread.usual_rounds, kMostUsualRounds);
  if (!thread.is_copied && copies_left_ != 0 && !(is_usual && allowance_.is_low()))
    copy_wait(tid, thread, news);
  return true;
}

void WaitWatcher::copy_wait(uint32_t tid, Thread& thread, News& news) {
  std::optional<WaitCopy> copy =
      thread.viewer.copy(thread.habits.front().point, *thread.runs, thread.pid, python_);
  if (!copy) return;
  --copies_left_;
  thread.is_copied = true;
  thread.last_look = copy->time;
  news.sightings.push_back({thread.pid, tid, thread.last_look, std::move(copy)});
}

}  // namespace weft::stacks
