// What the names of Linux's and the C library's functions tell.
#pragma once

#include <initializer_list>
#include <string_view>

#include "analysis/explain/functions/stacks.h"

namespace weft::explain {

using Names = std::initializer_list<std::string_view>;

bool holds_any(std::string_view text, Names parts);

/// These two take the name of a function of the kernel.
KernelWork kernel_work_in(std::string_view name);
/// "write" for "__x64_sys_write"; empty for a function that is no system call.
std::string_view system_call_in(std::string_view name);
/// Whether that system call writes or sends.
bool is_output(std::string_view system_call);

/// These are about the C and C++ libraries, with what their headers inline.
bool is_runtime_binary(std::string_view path);
bool is_runtime_function(std::string_view name, std::string_view file);
/// One that programs do not call by that name, or that only passes a call on.
bool is_internal(std::string_view name);
/// Time in one of these says more than the name of its caller.
bool is_lock_or_allocator(std::string_view name);
/// Of a function of Python's interpreter: it runs code or passes a call on, unlike "list_sort".
bool is_interpreter_plumbing(std::string_view name);
/// Whether the name says that it only tells the time, or lets it pass: "now_ns", "busyWait".
bool is_timing(std::string_view name);

}  // namespace weft::explain
