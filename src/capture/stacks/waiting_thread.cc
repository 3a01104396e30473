#include "capture/stacks/waiting_thread.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <utility>

#include "capture/system/proc.h"

namespace weft::stacks {
namespace {

/// Files of /proc are made anew by each read from their start.
class ProcText {
 public:
  explicit ProcText(const File& file)
      : size_(pread(file.descriptor(), bytes_.data(), bytes_.size(), 0)) {}

  bool failed() const { return size_ < 0; }
  std::string_view text() const {
    return {bytes_.data(), failed() ? 0 : static_cast<size_t>(size_)};
  }

 private:
  std::array<char, 4096> bytes_;
  ssize_t size_;
};

/// Takes the last word off a line.
std::optional<uint64_t> take_last_number(std::string_view& line, std::string_view prefix,
                                         int base) {
  const size_t space = line.rfind(' ');
  if (space == std::string_view::npos) return std::nullopt;
  const std::string_view word = line.substr(space + 1);
  line = line.substr(0, space);
  uint64_t number = 0;
  if (!word.starts_with(prefix) ||
      std::from_chars(word.begin() + prefix.size(), word.end(), number, base).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

/// It is far quicker to read than `status`, but some kernels lack it or leave it at zero.
bool has_schedstat() {
  static const bool has_it = [] {
    const std::string own = read_small_file("/proc/thread-self/schedstat").value_or("");
    std::string_view line = own;
    return take_last_number(line, "", 10).value_or(0) != 0;
  }();
  return has_it;
}

}  // namespace

std::optional<WaitPoint> WaitPoint::parse(std::string_view text) {
  const auto pc = take_last_number(text, "0x", 16);
  const auto sp = take_last_number(text, "0x", 16);
  // Both are 0 for a thread that is ending.
  return pc && sp && *sp != 0 ? std::optional(WaitPoint{*pc, *sp}) : std::nullopt;
}

std::vector<std::string> parse_kernel_stack(std::string_view text) {
  // "[<0>] do_sys_poll.isra.0+0x4e2/0x560"
  std::vector<std::string> functions;
  for (size_t at = 0; (at = text.find(">] ", at)) != std::string_view::npos;) {
    at += 3;
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    // One without an offset is a bare address.
    if (line.find('+') != std::string_view::npos)
      functions.emplace_back(line.substr(0, line.find_first_of(".+")));
  }
  return functions;
}

ThreadViewer::ThreadViewer(uint32_t tid, bool sees_kernel) : tid_(tid), sees_kernel_(sees_kernel) {}

void ThreadViewer::close_from(size_t descriptor) {
  for (File* file : {&counts_, &system_call_}) {
    if (std::cmp_greater_equal(file->descriptor(), descriptor)) *file = {};
  }
}

File ThreadViewer::open(const char* name) const {
  return {::open(fmt::format("/proc/{}/{}", tid_, name).c_str(), O_RDONLY | O_CLOEXEC), name};
}

std::optional<uint64_t> ThreadViewer::count_runs() {
  if (counts_.descriptor() < 0) counts_ = open(has_schedstat() ? "schedstat" : "status");
  const ProcText counts(counts_);
  std::string_view text = counts.text();
  if (has_schedstat()) return take_last_number(text, "", 10);
  const auto waits = number_after(text, "voluntary_ctxt_switches");
  return waits ? std::optional(static_cast<uint64_t>(*waits)) : std::nullopt;
}

std::optional<WaitPoint> ThreadViewer::find_wait() {
  if (system_call_.descriptor() < 0) system_call_ = open("syscall");
  return WaitPoint::parse(ProcText(system_call_).text());
}

bool ThreadViewer::is_permitted() const {
  const File file = open("syscall");
  if (file.descriptor() < 0) return errno != EACCES;
  return !ProcText(file).failed() || errno != EPERM;
}

std::optional<WaitCopy> ThreadViewer::copy(WaitPoint point, uint64_t runs, uint32_t pid,
                                           python::Interpreters& python) {
  WaitCopy copy{now(), point};
  std::array<std::byte, kCopiedStackBytes> memory;
  const iovec to{memory.data(), memory.size()};
  const iovec from{reinterpret_cast<void*>(static_cast<uintptr_t>(point.sp)), memory.size()};
  // It stops at the end of the stack.
  const ssize_t size = process_vm_readv(static_cast<pid_t>(tid_), &to, 1, &from, 1, 0);
  copy.memory.assign(memory.begin(), memory.begin() + std::max<ssize_t>(size, 0));
  if (sees_kernel_) copy.kernel_functions = parse_kernel_stack(ProcText(open("stack")).text());
  copy.python = python.read(pid, tid_);
  // The count of `status` does not rise until the next wait.
  if ((!has_schedstat() && find_wait() != point) || count_runs() != runs) return std::nullopt;
  return copy;
}

std::optional<WaitCopy> ThreadViewer::copy(uint32_t pid, python::Interpreters& python) {
  const auto runs = count_runs();
  const auto point = find_wait();
  return runs && point ? copy(*point, *runs, pid, python) : std::nullopt;
}

}  // namespace weft::stacks
