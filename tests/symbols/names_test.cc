#include <gtest/gtest.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "support/shell.h"
#include "symbols/elf_file.h"
#include "symbols/kernel_lookup.h"
#include "symbols/kernel_names.h"
#include "symbols/kernel_symbols.h"

namespace weft::symbols {
namespace {

TEST(FunctionName, IsWhatAProgrammerWouldSay) {
  const std::pair<const char*, const char*> cases[] = {
      {"", ""},
      {"main", "main"},
      {"parse.part.0.cold", "parse"},
      {"hash.constprop.0.isra.0", "hash"},
      {"memcpy@GLIBC_2.2.5", "memcpy"},
      {"main.(*Server).handle.func1", "main.(*Server).handle.func1"},
      {"_Zbroken", "_Zbroken"},
      {"_ZN3nav7Planner4planEi.cold", "nav::Planner::plan"},
      {"_ZNK3nav7Planner4costEv", "nav::Planner::cost"},
      {"_ZN3nav7PlannerD2Ev", "nav::Planner::~Planner"},
      {"_ZN3nav12_GLOBAL__N_14Grid5clearEv", "nav::Grid::clear"},
      {"_ZL7rebuildv", "rebuild"},
      {"_Z4nameB5cxx11v", "name"},
      {"_Z3maxIiET_S0_S0_", "max<int>"},
      {"_Znwm@plt", "operator new@plt"},
      {"_ZN3VecclEi", "Vec::operator()"},
      {"_ZN3VeclsEi", "Vec::operator<<"},
      {"_ZN3VecptEv", "Vec::operator->"},
      {"_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()"},
      {"_ZZNK4Pool3runEiENKUlfE0_clEf", "Pool::run::{lambda#2}::operator()"},
      {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
      {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<u8>"},
      {"_RNvNtCs1234_7mycrate3nav4plan", "mycrate::nav::plan"},
  };
  for (const auto& [symbol, name] : cases) EXPECT_EQ(function_name(symbol), name) << symbol;
}

TEST(FunctionName, LeavesOutVeryLongTemplateArguments) {
  EXPECT_EQ(function_name("_ZN4TreeI2000" + std::string(2000, 'x') + "EltEi"),
            "Tree<...>::operator<");
}

TEST(KernelSymbols, NameOnlyFunctions) {
  std::istringstream lines(
      "0000000000000000 A fixed_percpu_data\n"
      "ffffffffc0000000 t probe\t[camera]\n"
      "ffffffff81000000 T schedule\n"
      "ffffffff81000000 t alias\n"
      "ffffffff81000100 T _etext\n"
      "ffffffff81000200 D jiffies\n");
  const KernelSymbols symbols(lines);
  EXPECT_EQ(symbols.symbol_at(0xffffffff810000ff), "schedule");
  EXPECT_EQ(symbols.symbol_at(0xffffffffc0000010), "probe");
  for (const uint64_t address :
       {0x10UL, 0xffffffff81000100, 0xffffffff81000200, 0xffffffffc1000000})
    EXPECT_EQ(symbols.symbol_at(address), "");
}

TEST(KernelSymbols, NameNothingIfAddressesAreHidden) {
  std::istringstream lines("0000000000000000 T schedule\n0000000000000000 T read\n");
  EXPECT_EQ(KernelSymbols(lines).symbol_at(1), "");
}

/// A sandbox may forbid it, and the kernel may be built without.
bool may_load_tracing_programs() {
  const bpf_insn code[] = {{BPF_ALU64 | BPF_MOV}, {BPF_JMP | BPF_EXIT}};
  static bpf_attr request;  // all zeros
  request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  request.insns = reinterpret_cast<uintptr_t>(code);
  request.insn_cnt = 2;
  request.license = reinterpret_cast<uintptr_t>("");
  const auto descriptor = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
  return File(static_cast<int>(descriptor), "program").descriptor() >= 0;
}

TEST(KernelNames, AgreeWithTheKernelsList) {
  std::ifstream lines("/proc/kallsyms");
  uint64_t address = 0;
  for (std::string line; address == 0 && std::getline(lines, line);) {
    if (line.ends_with(" T handle_mm_fault")) address = std::stoull(line, nullptr, 16);
  }
  WEFT_REQUIRE(address != 0, "needs root");
  KernelNames names;
  EXPECT_EQ(names.function_at(address + 8), "handle_mm_fault");
  EXPECT_EQ(names.function_at(0x1000), "");
  EXPECT_EQ(KernelLookup::load().has_value(), may_load_tracing_programs());
  lines.seekg(0);
  EXPECT_EQ(KernelSymbols(lines).symbol_at(address + 8), "handle_mm_fault");
}

}  // namespace
}  // namespace weft::symbols
