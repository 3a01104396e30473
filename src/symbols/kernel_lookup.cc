#include "symbols/kernel_lookup.h"

#include <array>
#include <cstring>

#include "symbols/bpf.h"

namespace weft::symbols {
namespace {

using KernelText = std::array<char, 512>;

File make_text_map(uint32_t flags) {
  return bpf::make_map(BPF_MAP_TYPE_ARRAY, 1, sizeof(KernelText), flags);
}

/// snprintf(answer, sizeof answer, format, the first argument)
File load_lookup_program(const File& answer, const File& format) {
  using namespace bpf;
  const bpf_insn code[] = {
      {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0},
      {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8, 0},
      {kLoadWide, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, answer.descriptor()},
      {},
      {kSet, BPF_REG_2, 0, 0, sizeof(KernelText)},
      {kLoadWide, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, format.descriptor()},
      {},
      {kCopy, BPF_REG_4, BPF_REG_10, 0, 0},
      {kAdd, BPF_REG_4, 0, 0, -8},
      {kSet, BPF_REG_5, 0, 0, 8},
      {kCall, 0, 0, 0, BPF_FUNC_snprintf},
      {kExit, 0, 0, 0, 0},
  };
  return load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, code);
}

}  // namespace

std::optional<KernelLookup> KernelLookup::load() {
  // The kernel takes a format only from a map that can no longer change.
  const File format = make_text_map(BPF_F_RDONLY_PROG);
  const KernelText text = {"%ps"};
  if (!bpf::write(format, 0, text.data()) || !bpf::freeze(format)) return std::nullopt;
  KernelLookup lookup;
  lookup.answer_ = make_text_map(0);
  lookup.program_ = load_lookup_program(lookup.answer_, format);
  if (lookup.program_.descriptor() < 0) return std::nullopt;
  return lookup;
}

std::string KernelLookup::symbol_at(uint64_t address) const {
  KernelText text{};
  if (!bpf::run(program_, address) || !bpf::read(answer_, 0, text.data())) return "";
  // It is "name", "name [module]" or "0x1234".
  const std::string_view answer(text.data(), strnlen(text.data(), text.size()));
  return answer.starts_with("0x") ? "" : std::string(answer.substr(0, answer.find(' ')));
}

}  // namespace weft::symbols
