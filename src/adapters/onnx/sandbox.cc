#include "adapters/onnx/sandbox.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

namespace weft::onnx {
namespace {

constexpr long kUnknown = -1;

/// Kept open, since opening it later is just what a filter would forbid.
std::atomic<int> status_file = -1;
std::atomic<long> first_filters = kUnknown;
std::atomic<bool> is_sandboxed = false;

long count_filters() {
  std::array<char, 4096> status{};
  if (pread(status_file, status.data(), status.size() - 1, 0) <= 0) return kUnknown;
  // Before Linux 5.9 there is only the mode, which is 0 without a filter.
  for (const char* key : {"\nSeccomp_filters:", "\nSeccomp:"}) {
    const char* line = std::strstr(status.data(), key);
    if (line != nullptr) return std::strtol(line + std::strlen(key), nullptr, 10);
  }
  return kUnknown;
}

void open_status() { status_file = open("/proc/self/status", O_RDONLY | O_CLOEXEC); }

/// The inherited descriptor tells of the parent, whose filters are also the child's by now.
void watch_child() {
  if (first_filters == kUnknown || has_entered_sandbox()) return;
  close(status_file);
  open_status();
}

}  // namespace

void watch_for_sandbox() {
  open_status();
  first_filters = count_filters();
  pthread_atfork(nullptr, nullptr, watch_child);
}

bool has_entered_sandbox() {
  if (is_sandboxed || first_filters == kUnknown) return is_sandboxed;
  long filters = count_filters();
  if (filters == kUnknown) {
    // A daemon closes all descriptors, and may by now have a file of its own under that number.
    open_status();
    filters = count_filters();
  }
  if (filters != first_filters) is_sandboxed = true;
  return is_sandboxed;
}

}  // namespace weft::onnx
