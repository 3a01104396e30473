// Weft's few BPF programs are written out as instructions, so it needs no compiler or library.
#pragma once

#include <linux/bpf.h>

#include <cstdint>
#include <span>

#include "base/file.h"

/// If the kernel refuses, a File has no descriptor, or the result is false, and errno tells why.
namespace weft::bpf {

// Opcodes.
constexpr uint8_t kSet = BPF_ALU64 | BPF_MOV;
constexpr uint8_t kCopy = kSet | BPF_X;
constexpr uint8_t kAdd = BPF_ALU64 | BPF_ADD;
constexpr uint8_t kLoadWide = BPF_LD | BPF_DW;  // takes two instructions
constexpr uint8_t kCall = BPF_JMP | BPF_CALL;
constexpr uint8_t kExit = BPF_JMP | BPF_EXIT;

inline uint64_t pointer_to(const void* data) { return reinterpret_cast<uintptr_t>(data); }

/// The system call itself.
int call(int command, void* request, size_t size);

/// Its keys are indexes.
File make_map(bpf_map_type type, uint32_t entries, uint32_t value_bytes, uint32_t flags = 0);
bool write(const File& map, uint32_t index, const void* value);
bool read(const File& map, uint32_t index, void* value);
bool freeze(const File& map);

File load_program(bpf_prog_type type, std::span<const bpf_insn> code, uint32_t attach_type = 0);
/// Runs it once, now.
bool run(const File& program, uint64_t argument);

}  // namespace weft::bpf
