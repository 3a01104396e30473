#include "symbols/kernel_names.h"

#include <fstream>

#include "symbols/elf_file.h"
#include "symbols/kernel_lookup.h"
#include "symbols/kernel_symbols.h"

namespace weft::symbols {

struct KernelNames::Sources {
  std::optional<KernelLookup> lookup = KernelLookup::load();
  std::optional<KernelSymbols> list;
};

KernelNames::KernelNames() = default;
KernelNames::~KernelNames() = default;

std::string KernelNames::function_at(uint64_t address) {
  if (!sources_) sources_ = std::make_unique<Sources>();
  if (sources_->lookup) return function_name(sources_->lookup->symbol_at(address));
  if (!sources_->list) {
    std::ifstream lines("/proc/kallsyms");
    sources_->list.emplace(lines);
  }
  return function_name(sources_->list->symbol_at(address));
}

}  // namespace weft::symbols
