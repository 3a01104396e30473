#include "symbols/kernel_lookup.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace weft::symbols {
namespace {

using KernelText = std::array<char, 512>;
constexpr uint32_t kOnlyKey = 0;

uint64_t as_word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
uint32_t as_word(const File& file) { return static_cast<uint32_t>(file.descriptor()); }

/// The kernel wants every byte that `fill` does not set to be zero.
int call_bpf(int command, const auto& fill) {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  fill(request);
  return static_cast<int>(syscall(SYS_bpf, command, &request, sizeof request));
}

File make_text_map(uint32_t flags) {
  const int descriptor = call_bpf(BPF_MAP_CREATE, [&](bpf_attr& request) {
    request.map_type = BPF_MAP_TYPE_ARRAY;
    request.key_size = sizeof kOnlyKey;
    request.value_size = sizeof(KernelText);
    request.max_entries = 1;
    request.map_flags = flags;
  });
  return {descriptor, "a BPF map"};
}

bool copy_text(int command, const File& map, KernelText& text) {
  return call_bpf(command, [&](bpf_attr& request) {
           request.map_fd = as_word(map);
           request.key = as_word(&kOnlyKey);
           request.value = as_word(text.data());
         }) == 0;
}

/// snprintf(answer, sizeof answer, format, the first argument)
File load_lookup_program(const File& answer, const File& format) {
  constexpr uint8_t kLoadWide = BPF_LD | BPF_DW;  // takes two instructions
  constexpr uint8_t kSet = BPF_ALU64 | BPF_MOV;
  constexpr uint8_t kAdd = BPF_ALU64 | BPF_ADD;
  const bpf_insn code[] = {
      {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0},
      {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8, 0},
      {kLoadWide, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, answer.descriptor()},
      {},
      {kSet, BPF_REG_2, 0, 0, sizeof(KernelText)},
      {kLoadWide, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, format.descriptor()},
      {},
      {kSet | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
      {kAdd, BPF_REG_4, 0, 0, -8},
      {kSet, BPF_REG_5, 0, 0, 8},
      {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf},
      {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
  };
  const int descriptor = call_bpf(BPF_PROG_LOAD, [&](bpf_attr& request) {
    request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    request.insns = as_word(code);
    request.insn_cnt = std::size(code);
    request.license = as_word("Dual BSD/GPL");  // of the code above; see packaging/NOTICE
  });
  return {descriptor, "a BPF program"};
}

}  // namespace

std::optional<KernelLookup> KernelLookup::load() {
  // The kernel takes a format only from a map that can no longer change.
  const File format = make_text_map(BPF_F_RDONLY_PROG);
  KernelText text = {"%ps"};
  if (!copy_text(BPF_MAP_UPDATE_ELEM, format, text) ||
      call_bpf(BPF_MAP_FREEZE, [&](bpf_attr& request) { request.map_fd = as_word(format); }) != 0)
    return std::nullopt;
  KernelLookup lookup;
  lookup.answer_ = make_text_map(0);
  lookup.program_ = load_lookup_program(lookup.answer_, format);
  if (lookup.program_.descriptor() < 0) return std::nullopt;
  return lookup;
}

std::string KernelLookup::symbol_at(uint64_t address) const {
  const int failed = call_bpf(BPF_PROG_TEST_RUN, [&](bpf_attr& request) {
    request.test.prog_fd = as_word(program_);
    request.test.ctx_in = as_word(&address);
    request.test.ctx_size_in = sizeof address;
  });
  KernelText text{};
  if (failed != 0 || !copy_text(BPF_MAP_LOOKUP_ELEM, answer_, text)) return "";
  // It is "name", "name [module]" or "0x1234".
  const std::string_view answer(text.data(), strnlen(text.data(), text.size()));
  return answer.starts_with("0x") ? "" : std::string(answer.substr(0, answer.find(' ')));
}

}  // namespace weft::symbols
