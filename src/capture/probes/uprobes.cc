#include "capture/probes/uprobes.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <system_error>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "symbols/bpf.h"

namespace weft::probes {
namespace {

/// These keep the time to remove all probes to seconds. Links close side by side, in about 35 ms
/// each; events one after another, in about 100 ms.
constexpr size_t kMostLinks = Breakers::kCount;
constexpr size_t kMostEvents = 64;
constexpr size_t kMostClosers = 32;

// From Linux 6.6 and 5.15, whose headers a build may lack.
constexpr uint32_t kUprobeMulti = 48;
constexpr int32_t kGetAttachCookie = 174;
constexpr int kLinkCreate = 28;

struct LinkAttributes {
  uint32_t program;
  uint32_t target = 0;
  uint32_t attach_type = kUprobeMulti;
  uint32_t flags = 0;
  uint64_t path;
  uint64_t offsets;
  uint64_t reference_counters = 0;
  uint64_t cookies;
  uint32_t count;
  uint32_t probe_flags = 0;
  uint32_t pid;
  uint32_t unused = 0;
};

using bpf::pointer_to;

/// What a BPF program knows of the probe that runs it.
uint64_t cookie_of(const TaggedOffset& site, uint32_t breaker) {
  return uint64_t{breaker} << 32 | site.tag;
}

File checked(File file, std::string_view action) {
  if (file.descriptor() < 0) throw system_error(action);
  return file;
}

uint32_t uprobe_event_type() {
  const auto text = read_small_file("/sys/bus/event_source/devices/uprobe/type");
  if (const auto type = parse_as<uint32_t>(trim(text.value_or("")))) return *type;
  throw Error("the kernel has no uprobes");
}

}  // namespace

struct Uprobes::Placed {
  explicit Placed(Uprobes& uprobes) : owner(uprobes) {}
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;
  ~Placed() { owner.retire(probes); }

  Uprobes& owner;
  std::vector<Probe> probes;
};

Uprobes::Uprobes(std::span<const File> outputs, bool may_link) {
  outputs_ = checked(bpf::make_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY,
                                   static_cast<uint32_t>(outputs.size()), sizeof(int)),
                     "cannot make a BPF map");
  for (uint32_t cpu = 0; cpu < outputs.size(); ++cpu) {
    const int output = outputs[cpu].descriptor();
    if (output >= 0 && !bpf::write(outputs_, cpu, &output))
      throw system_error("cannot fill a BPF map");
  }
  if (may_link && can_link()) return;
  linked_program_ = {};
  uprobe_event_type();
  load_program(0);
}

Uprobes::~Uprobes() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  has_work_.notify_all();
  for (std::thread& closer : closers_) closer.join();
}

/// Without `fixed_cookie`, it takes that of its link.
File Uprobes::load_program(std::optional<uint64_t> fixed_cookie) const {
  using namespace bpf;
  static_assert(std::has_single_bit(Breakers::kCount));
  constexpr int16_t kTagBytes = sizeof(uint32_t);
  const uint64_t cookie = fixed_cookie.value_or(0);
  const bpf_insn code[] = {
      {kCopy, BPF_REG_6, BPF_REG_1, 0, 0},
      // tag = the cookie's lower half; breaker = its upper half;
      fixed_cookie ? bpf_insn{kLoadWide, BPF_REG_7, 0, 0, static_cast<int32_t>(cookie)}
                   : bpf_insn{kCall, 0, 0, 0, kGetAttachCookie},
      fixed_cookie ? bpf_insn{0, 0, 0, 0, static_cast<int32_t>(cookie >> 32)}
                   : bpf_insn{kCopy, BPF_REG_7, BPF_REG_0, 0, 0},
      {BPF_STX | BPF_MEM, BPF_REG_10, BPF_REG_7, -kTagBytes, 0},
      {BPF_ALU64 | BPF_RSH, BPF_REG_7, 0, 0, 32},
      {BPF_ALU64 | BPF_AND, BPF_REG_7, 0, 0, Breakers::kCount - 1},
      // if (counts = bpf_map_lookup_elem(hit_counts, 0)) ++counts[breaker];
      {BPF_ST | BPF_MEM, BPF_REG_10, 0, -8, 0},
      {kLoadWide, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, breakers_.hit_counts().descriptor()},
      {},
      {kCopy, BPF_REG_2, BPF_REG_10, 0, 0},
      {kAdd, BPF_REG_2, 0, 0, -8},
      {kCall, 0, 0, 0, BPF_FUNC_map_lookup_elem},
      {BPF_JMP | BPF_JEQ, BPF_REG_0, 0, 4, 0},
      {BPF_ALU64 | BPF_LSH, BPF_REG_7, 0, 0, 2},
      {kAdd | BPF_X, BPF_REG_0, BPF_REG_7, 0, 0},
      {kSet, BPF_REG_1, 0, 0, 1},
      {BPF_STX | BPF_XADD, BPF_REG_0, BPF_REG_1, 0, 0},
      // bpf_perf_event_output(context, outputs, this CPU, &tag, sizeof tag); return 0;
      {kCopy, BPF_REG_1, BPF_REG_6, 0, 0},
      {kLoadWide, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, outputs_.descriptor()},
      {},
      {BPF_ALU | BPF_MOV, BPF_REG_3, 0, 0, static_cast<int32_t>(BPF_F_CURRENT_CPU)},
      {kCopy, BPF_REG_4, BPF_REG_10, 0, 0},
      {kAdd, BPF_REG_4, 0, 0, -kTagBytes},
      {kSet, BPF_REG_5, 0, 0, kTagBytes},
      {kCall, 0, 0, 0, BPF_FUNC_perf_event_output},
      {kSet, BPF_REG_0, 0, 0, 0},
      {bpf::kExit, 0, 0, 0, 0},
  };
  return checked(bpf::load_program(BPF_PROG_TYPE_KPROBE, code, fixed_cookie ? 0 : kUprobeMulti),
                 "cannot load a BPF program");
}

int Uprobes::link(const std::string& path, std::span<const TaggedOffset> sites, uint32_t pid,
                  uint32_t breaker) const {
  std::vector<unsigned long> offsets(sites.size());
  std::vector<uint64_t> cookies(sites.size());
  for (size_t index = 0; index < sites.size(); ++index) {
    offsets[index] = static_cast<unsigned long>(sites[index].offset);
    cookies[index] = cookie_of(sites[index], breaker);
  }
  LinkAttributes attributes{.program = static_cast<uint32_t>(linked_program_.descriptor()),
                            .path = pointer_to(path.c_str()),
                            .offsets = pointer_to(offsets.data()),
                            .cookies = pointer_to(cookies.data()),
                            .count = static_cast<uint32_t>(sites.size()),
                            .pid = pid};
  return bpf::call(kLinkCreate, &attributes, sizeof attributes);
}

/// The first kernels with links took a pid for one thread. Those that take it for the process are
/// told by their refusal of a negative one, before they find that a folder is no file.
bool Uprobes::can_link() {
  try {
    linked_program_ = load_program(std::nullopt);
  } catch (const Error&) {
    return false;
  }
  const auto error_for = [this](uint32_t pid) {
    const TaggedOffset site{};
    return link("/", {&site, 1}, pid, 0) < 0 ? errno : 0;
  };
  return error_for(kAllProcesses) == EBADF && error_for(UINT32_MAX) == EINVAL;
}

int Uprobes::open_event(const std::string& path, const TaggedOffset& site, uint32_t pid,
                        uint32_t breaker) const {
  const File program = load_program(cookie_of(site, breaker));
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = uprobe_event_type();
  attributes.config1 = pointer_to(path.c_str());
  attributes.config2 = site.offset;
  const bool is_for_all = pid == kAllProcesses;
  const auto event = static_cast<int>(syscall(SYS_perf_event_open, &attributes,
                                              is_for_all ? -1 : static_cast<pid_t>(pid),
                                              is_for_all ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program.descriptor()) == 0) return event;
  const File unwanted(event, "a probe");
  throw system_error("the kernel refuses a BPF program for the probe");
}

Uprobes::Handle Uprobes::place(const std::shared_ptr<File>& file,
                               std::span<const TaggedOffset> sites, uint32_t pid) {
  const bool links = linked_program_.descriptor() >= 0;
  const size_t most = links ? kMostLinks : kMostEvents;
  if (open_descriptors_ + (links ? 1 : sites.size()) > most) {
    throw Error(fmt::format(
        "more than {} probes would take this kernel too long to remove; probe fewer functions",
        most));
  }
  auto placed = std::make_shared<Placed>(*this);
  const std::string path = fmt::format("/proc/self/fd/{}", file->descriptor());
  for (size_t index = 0; index < (links ? 1 : sites.size()); ++index) {
    const uint32_t breaker = breakers_.find_free();
    const int descriptor =
        links ? link(path, sites, pid, breaker) : open_event(path, sites[index], pid, breaker);
    if (descriptor < 0) throw system_error("the kernel refuses the probe");
    breakers_.hold(breaker, descriptor);
    placed->probes.push_back({file, breaker});
    ++open_descriptors_;
  }
  return placed;
}

std::optional<Timestamp> Uprobes::cut_time(const Handle& placed) const {
  if (!placed) return std::nullopt;
  for (const Probe& probe : placed->probes) {
    if (const auto time = breakers_.cut_time(probe.breaker)) return time;
  }
  return std::nullopt;
}

void Uprobes::remove(const Probe& probe) {
  breakers_.free(probe.breaker);
  --open_descriptors_;
}

void Uprobes::retire(std::vector<Probe>& probes) {
  const std::lock_guard lock(mutex_);
  // The last to be placed are entries, which are hit the most.
  std::move(probes.rbegin(), probes.rend(), std::back_inserter(retired_));
  if (retired_.size() > idle_closers_ && closers_.size() < kMostClosers) {
    try {
      closers_.emplace_back([this] { close_retired(); });
      // The recorder may be giving way to all other threads, and a hot probe's removal must not.
      const sched_param none{};
      pthread_setschedparam(closers_.back().native_handle(), SCHED_OTHER, &none);
    } catch (const std::system_error&) {
      for (const Probe& probe : retired_) remove(probe);
      retired_.clear();
    }
  }
  has_work_.notify_all();
}

void Uprobes::close_retired() {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    ++idle_closers_;
    has_work_.wait(lock, [this] { return is_ending_ || !retired_.empty(); });
    --idle_closers_;
    if (retired_.empty()) return;
    const Probe probe = std::move(retired_.front());
    retired_.pop_front();
    lock.unlock();
    remove(probe);
  }
}

}  // namespace weft::probes
