#include "import/weft/outer_ids.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

namespace weft {
namespace {

class IdDeduction {
  using Evidence = NamespaceEvidence;
  static constexpr size_t kNone = Evidence::kNone;
  /// Each round goes forth and back in time, so few are needed. The limit keeps the time linear.
  static constexpr int kMostRounds = 8;
  /// Ids that are further apart may lie on both sides of a wrap.
  static constexpr uint32_t kWidestRunOfIds = 1024;

 public:
  explicit IdDeduction(Evidence& evidence) : evidence_(evidence) {}

  void run() {
    match_by_proc();
    for (int round = 0; round < kMostRounds; ++round) {
      has_news_ = false;
      for (Evidence::Writer& writer : evidence_.writers) eliminate(writer);
      for (Evidence::Writer& writer : std::views::reverse(evidence_.writers)) eliminate(writer);
      if (!has_news_) match_by_birth_order();
      if (!has_news_) break;
    }
  }

 private:
  /// A namespace's inode is used again too, so the process must have lived when the program wrote.
  void match_by_proc() {
    std::multimap<std::tuple<uint32_t, uint32_t, Timestamp>, size_t> known;
    for (size_t index = 0; index < evidence_.processes.size(); ++index) {
      const Evidence::KernelProcess& process = evidence_.processes[index];
      if (process.inner_pid != 0)
        known.insert({{process.pid_namespace, process.inner_pid, process.start}, index});
    }
    for (Evidence::Program& program : evidence_.programs) {
      const Timestamp alive = program.first_event.value_or(program.latest_start);
      const auto first =
          known.lower_bound({program.pid_namespace, program.pid, program.earliest_start});
      const auto end = known.upper_bound(
          {program.pid_namespace, program.pid,
           std::max(program.earliest_start, std::min(alive, program.latest_start))});
      if (first == end || std::next(first) != end) continue;
      if (evidence_.processes[first->second].end >= alive) program.process = first->second;
    }
  }

  bool may_be(const Evidence::Writer& writer, const Evidence::KernelThread& thread) const {
    const Evidence::Program& program = evidence_.programs[writer.program];
    if (thread.inner_tid != 0 && thread.inner_tid != writer.tid) return false;
    if (thread.process == kNone) return true;
    const Evidence::KernelProcess& process = evidence_.processes[thread.process];
    if ((thread.tid == process.pid) != (writer.tid == program.pid)) return false;
    if (program.process != kNone) return program.process == thread.process;
    if (process.pid_namespace != 0 && program.pid_namespace != 0 &&
        process.pid_namespace != program.pid_namespace) {
      return false;
    }
    // A time namespace shifts the start that a program reads, so the pid counts for more.
    if (process.inner_pid != 0) return process.inner_pid == program.pid;
    return process.start >= program.earliest_start && process.start <= program.latest_start;
  }

  void eliminate(Evidence::Writer& writer) {
    std::erase_if(writer.candidates,
                  [&](size_t thread) { return !may_be(writer, evidence_.threads[thread]); });
    if (writer.candidates.empty()) return;
    if (writer.candidates.size() == 1) return settle(writer, writer.candidates.front());
    const size_t process = evidence_.threads[writer.candidates.front()].process;
    if (std::ranges::all_of(writer.candidates, [&](size_t thread) {
          return evidence_.threads[thread].process == process;
        })) {
      settle(evidence_.programs[writer.program], process);
    }
  }

  void settle(Evidence::Program& program, size_t index) {
    if (index == kNone || program.process != kNone) return;
    has_news_ = true;
    program.process = index;
    Evidence::KernelProcess& process = evidence_.processes[index];
    process.inner_pid = program.pid;
    if (program.pid_namespace != 0) process.pid_namespace = program.pid_namespace;
  }

  void settle(Evidence::Writer& writer, size_t index) {
    Evidence::KernelThread& thread = evidence_.threads[index];
    has_news_ |= std::exchange(thread.inner_tid, writer.tid) == 0;
    settle(evidence_.programs[writer.program], thread.process);
    writer.candidates.clear();
  }

  /// The unsettled writers, in groups that share no candidate with another.
  std::map<size_t, std::vector<Evidence::Writer*>> find_rivals() {
    std::vector<size_t> leaders(evidence_.threads.size());
    std::iota(leaders.begin(), leaders.end(), size_t{0});
    const auto leader_of = [&](size_t thread) {
      while (leaders[thread] != thread) thread = leaders[thread] = leaders[leaders[thread]];
      return thread;
    };
    for (const Evidence::Writer& writer : evidence_.writers) {
      for (const size_t thread : writer.candidates)
        leaders[leader_of(thread)] = leader_of(writer.candidates.front());
    }
    std::map<size_t, std::vector<Evidence::Writer*>> groups;
    for (Evidence::Writer& writer : evidence_.writers) {
      if (!writer.candidates.empty()) groups[leader_of(writer.candidates[0])].push_back(&writer);
    }
    return groups;
  }

  /// A namespace gives out its ids in rising order. So where as many writers are left as threads,
  /// and one thread started those in turn, the lowest id is that of the first.
  void match_by_birth_order() {
    for (const auto& [leader, writers] : find_rivals()) {
      std::set<size_t> threads;
      std::set<size_t> programs;
      std::set<uint32_t> tids;
      std::set<uint32_t> namespaces;
      std::set<uint32_t> creators;
      for (const Evidence::Writer* writer : writers) {
        threads.insert(writer->candidates.begin(), writer->candidates.end());
        tids.insert(writer->tid);
        programs.insert(writer->program);
        namespaces.insert(evidence_.programs[writer->program].pid_namespace);
      }
      for (const size_t thread : threads) creators.insert(evidence_.threads[thread].creator);
      const auto is_one = [](const std::set<uint32_t>& ids) {
        return ids.size() == 1 && !ids.contains(0);
      };
      if (tids.size() == threads.size() && (programs.size() == 1 || is_one(namespaces)) &&
          is_one(creators) && *tids.rbegin() - *tids.begin() < kWidestRunOfIds) {
        pair_in_order(writers, tids, threads);
      }
    }
  }

  void pair_in_order(const std::vector<Evidence::Writer*>& writers, const std::set<uint32_t>& tids,
                     const std::set<size_t>& threads) {
    std::map<uint32_t, size_t> pairs;
    auto thread = threads.begin();
    for (const uint32_t tid : tids) pairs[tid] = *thread++;
    const auto agrees = [&](const Evidence::Writer* writer) {
      return std::ranges::count(writer->candidates, pairs[writer->tid]) != 0;
    };
    if (!std::ranges::all_of(writers, agrees)) return;
    for (Evidence::Writer* writer : writers) settle(*writer, pairs[writer->tid]);
  }

  Evidence& evidence_;
  bool has_news_ = false;
};

}  // namespace

void deduce_ids(NamespaceEvidence& evidence) { IdDeduction(evidence).run(); }

}  // namespace weft
