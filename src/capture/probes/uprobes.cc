#include "capture/probes/uprobes.h"

#include <fmt/core.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

namespace weft::probes {
namespace {

/// These keep the time to remove all probes to seconds. Links close side by side, in about 35 ms
/// each; events one after another, in about 100 ms.
constexpr size_t kMostLinks = 512;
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

uint64_t pointer_to(const void* data) { return reinterpret_cast<uintptr_t>(data); }

template <typename Attributes>
int call_bpf(int command, Attributes& attributes) {
  return static_cast<int>(syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

/// All zero, as the kernel wants what a command does not use.
bpf_attr blank_attributes() {
  bpf_attr attributes;
  std::memset(&attributes, 0, sizeof attributes);
  return attributes;
}

File checked(int descriptor, std::string_view action) {
  if (descriptor < 0) throw system_error(action);
  return {descriptor, "a probe"};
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
  bpf_attr map = blank_attributes();
  map.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
  map.key_size = map.value_size = sizeof(uint32_t);
  map.max_entries = static_cast<uint32_t>(outputs.size());
  outputs_ = checked(call_bpf(BPF_MAP_CREATE, map), "cannot make a BPF map");
  for (uint32_t cpu = 0; cpu < outputs.size(); ++cpu) {
    const int output = outputs[cpu].descriptor();
    bpf_attr entry = blank_attributes();
    entry.map_fd = outputs_.descriptor();
    entry.key = pointer_to(&cpu);
    entry.value = pointer_to(&output);
    if (output >= 0 && call_bpf(BPF_MAP_UPDATE_ELEM, entry) != 0)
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

/// Without `fixed_tag`, the tag is the cookie of a link.
File Uprobes::load_program(std::optional<uint32_t> fixed_tag) const {
  constexpr uint8_t kCopy = BPF_ALU64 | BPF_MOV | BPF_X;
  constexpr uint8_t kSet = BPF_ALU | BPF_MOV;
  constexpr uint8_t kCall = BPF_JMP | BPF_CALL;
  constexpr int16_t kTagBytes = sizeof(uint32_t);
  // tag = ...; bpf_perf_event_output(context, outputs, this CPU, &tag, sizeof tag); return 0;
  const std::array<bpf_insn, 13> code{{
      {kCopy, BPF_REG_6, BPF_REG_1, 0, 0},
      fixed_tag ? bpf_insn{kSet, BPF_REG_0, 0, 0, static_cast<int32_t>(*fixed_tag)}
                : bpf_insn{kCall, 0, 0, 0, kGetAttachCookie},
      {BPF_STX | BPF_MEM, BPF_REG_10, BPF_REG_0, -kTagBytes, 0},
      {kCopy, BPF_REG_1, BPF_REG_6, 0, 0},
      {BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, outputs_.descriptor()},
      {},
      {kSet, BPF_REG_3, 0, 0, static_cast<int32_t>(BPF_F_CURRENT_CPU)},
      {kCopy, BPF_REG_4, BPF_REG_10, 0, 0},
      {BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -kTagBytes},
      {kSet, BPF_REG_5, 0, 0, kTagBytes},
      {kCall, 0, 0, 0, BPF_FUNC_perf_event_output},
      {kSet, BPF_REG_0, 0, 0, 0},
      {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
  }};
  bpf_attr program = blank_attributes();
  program.prog_type = BPF_PROG_TYPE_KPROBE;
  program.expected_attach_type = fixed_tag ? 0 : kUprobeMulti;
  program.insns = pointer_to(code.data());
  program.insn_cnt = static_cast<uint32_t>(code.size());
  // The kernel lets only a program under such a licence write to perf.
  program.license = pointer_to("Dual MIT/GPL");
  return checked(call_bpf(BPF_PROG_LOAD, program), "cannot load a BPF program");
}

File Uprobes::link(const std::string& path, std::span<const TaggedOffset> sites,
                   uint32_t pid) const {
  std::vector<unsigned long> offsets(sites.size());
  std::vector<uint64_t> cookies(sites.size());
  for (size_t index = 0; index < sites.size(); ++index) {
    offsets[index] = static_cast<unsigned long>(sites[index].offset);
    cookies[index] = sites[index].tag;
  }
  LinkAttributes attributes{.program = static_cast<uint32_t>(linked_program_.descriptor()),
                            .path = pointer_to(path.c_str()),
                            .offsets = pointer_to(offsets.data()),
                            .cookies = pointer_to(cookies.data()),
                            .count = static_cast<uint32_t>(sites.size()),
                            .pid = pid};
  const int descriptor = call_bpf(kLinkCreate, attributes);
  return {descriptor, "a probe"};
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
    return link("/", {&site, 1}, pid).descriptor() < 0 ? errno : 0;
  };
  return error_for(kAllProcesses) == EBADF && error_for(UINT32_MAX) == EINVAL;
}

File Uprobes::open_event(const std::string& path, const TaggedOffset& site, uint32_t pid) const {
  const File program = load_program(site.tag);
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = uprobe_event_type();
  attributes.config1 = pointer_to(path.c_str());
  attributes.config2 = site.offset;
  const bool is_for_all = pid == kAllProcesses;
  File event = checked(static_cast<int>(syscall(SYS_perf_event_open, &attributes,
                                                is_for_all ? -1 : static_cast<pid_t>(pid),
                                                is_for_all ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC)),
                       "the kernel refuses the probe");
  if (ioctl(event.descriptor(), PERF_EVENT_IOC_SET_BPF, program.descriptor()) != 0)
    throw system_error("the kernel refuses a BPF program for the probe");
  return event;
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
  const auto keep = [&](File descriptor) {
    if (descriptor.descriptor() < 0) throw system_error("the kernel refuses the probe");
    placed->probes.push_back({file, std::move(descriptor)});
    ++open_descriptors_;
  };
  const std::string path = fmt::format("/proc/self/fd/{}", file->descriptor());
  if (links) {
    keep(link(path, sites, pid));
  } else {
    for (const TaggedOffset& site : sites) keep(open_event(path, site, pid));
  }
  return placed;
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
      open_descriptors_ -= retired_.size();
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
    Probe probe = std::move(retired_.front());
    retired_.pop_front();
    lock.unlock();
    probe.descriptor = {};
    --open_descriptors_;
  }
}

}  // namespace weft::probes
