#include "analysis/explain/functions/known_names.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace weft::explain {
namespace {

bool starts_with_any(std::string_view text, Names starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool is_any(std::string_view text, Names names) { return std::ranges::count(names, text) != 0; }

bool is_allocator(std::string_view name) {
  return is_any(name, {"malloc", "calloc", "realloc", "free", "cfree", "aligned_alloc", "memalign",
                       "posix_memalign", "malloc_trim"}) ||
         starts_with_any(name, {"operator new", "operator delete"});
}

/// "busy" and "wait" for "busyWait" or "busy_wait".
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char letter : name) {
    const bool is_small = letter >= 'a' && letter <= 'z';
    if (!is_small) words.emplace_back();
    if (is_small || (letter >= 'A' && letter <= 'Z')) words.back() += to_lower({&letter, 1});
  }
  return words;
}

}  // namespace

bool holds_any(std::string_view text, Names parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

KernelWork kernel_work_in(std::string_view name) {
  if (starts_with_any(name, {"try_to_free_pages", "do_try_to_free_pages", "try_to_free_mem_cgroup",
                             "try_to_compact_pages", "__alloc_pages_direct_", "node_reclaim",
                             "reclaim_throttle"}) ||
      holds_any(name, {"mem_cgroup_handle_over_high"}))
    return KernelWork::kReclaim;
  // A virtual machine's host resolves its "async" faults, which are none of the program's.
  if (holds_any(name, {"page_fault", "handle_mm_fault", "do_user_addr_fault", "do_mem_abort"}) &&
      !holds_any(name, {"async"}))
    return KernelWork::kPageFault;
  return system_call_in(name).empty() ? KernelWork::kNone : KernelWork::kSystemCall;
}

std::string_view system_call_in(std::string_view name) {
  // An entry that ends in a jump is in no stack, so the functions that it jumps to count too.
  if (is_any(name, {"do_futex", "do_readv", "do_writev"})) return name.substr(3);
  for (const std::string_view start :
       {"__x64_sys_", "__arm64_sys_", "__arm64_compat_sys_", "__ia32_sys_", "__se_sys_",
        "__do_sys_", "__sys_", "ksys_", "sys_"}) {
    if (name.starts_with(start)) return name.substr(start.size());
  }
  return {};
}

bool is_output(std::string_view system_call) {
  return starts_with_any(system_call, {"write", "pwrite", "send", "mq_timedsend", "msgsnd"});
}

bool is_runtime_binary(std::string_view path) {
  return starts_with_any(
      path.substr(path.rfind('/') + 1),
      {"libc.so", "libc-2.", "libm.so", "libm-2.", "libmvec.so", "libpthread", "librt.so",
       "librt-2.", "libdl.so", "libstdc++.so", "libc++", "libgcc_s.so", "libatomic.so", "ld-linux",
       "ld-musl", "ld-2.", "[vdso]", "libweft-python.so"});
}

bool is_runtime_function(std::string_view name, std::string_view file) {
  return is_internal(name) || is_lock_or_allocator(name) || name.starts_with("pthread_") ||
         holds_any(file, {"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/"});
}

bool is_internal(std::string_view name) {
  return name.starts_with("std::") || starts_with_any(name, {"__", "_int_", "_IO_", "_dl_"}) ||
         name == "_start";
}

bool is_lock_or_allocator(std::string_view name) {
  return is_allocator(name) || (name.starts_with("pthread_") && name.ends_with("lock"));
}

bool is_interpreter_plumbing(std::string_view name) {
  return starts_with_any(name, {"Py", "_Py"}) || holds_any(name, {"call", "Call"});
}

bool is_timing(std::string_view name) {
  const std::vector<std::string> words = words_of(name.substr(name.rfind(':') + 1));
  const auto has_any = [&](Names wanted) {
    return std::ranges::find_first_of(words, wanted) != words.end();
  };
  return has_any({"now", "clock", "time", "gettimeofday", "elapsed", "burn", "spin", "busy",
                  "delay"}) &&
         !has_any({"lock"});
}

}  // namespace weft::explain
