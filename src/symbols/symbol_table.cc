#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

#include "base/hash_map.h"
#include "symbols/instructions.h"

namespace weft::symbols {
namespace {

/// A .symtab or .dynsym.
class SymbolSection {
 public:
  SymbolSection(Elf* elf, Elf_Scn* section) : elf_(elf), data_(elf_getdata(section, nullptr)) {
    gelf_getshdr(section, &header_);
  }

  bool get(uint64_t index, GElf_Sym& symbol) const {
    return gelf_getsym(data_, static_cast<int>(index), &symbol) != nullptr;
  }
  std::string_view name_of(const GElf_Sym& symbol) const {
    const char* name = elf_strptr(elf_, header_.sh_link, symbol.st_name);
    return name != nullptr ? name : "";
  }

 private:
  Elf* elf_;
  Elf_Data* data_;
  GElf_Shdr header_{};
};

/// The lower, the more likely a programmer calls it so: `free` before `cfree` and `__libc_free`.
auto alias_rank(const Function& function) {
  const std::string_view name = function.symbol.substr(0, function.symbol.find('@'));
  return std::tuple(name.find_first_not_of('_'), name.size(), name);
}

const Function* find_in(std::span<const Function> functions, uint64_t address) {
  // Symbols seldom nest, but assembly may have a few within a larger one.
  constexpr int kMostNested = 8;
  auto end = std::ranges::upper_bound(functions, address, {}, &Function::address);
  for (int tried = 0; tried < kMostNested && end != functions.begin(); ++tried) {
    const auto first = std::ranges::lower_bound(functions.begin(), end, std::prev(end)->address, {},
                                                &Function::address);
    for (const Function& alias : std::span(first, end)) {
      if (address - alias.address < alias.size) return &alias;
    }
    end = first;
  }
  return nullptr;
}

/// The function whose address the loader writes to each slot of the global offset table.
HashMap<uint64_t, std::string_view> slot_names(const ElfImage& image, const SymbolTable& table) {
  HashMap<uint64_t, std::string_view> names;
  for (const Section& section : image.sections()) {
    if (section.name != ".rela.plt") continue;
    const SymbolSection symbols(image.elf(), elf_getscn(image.elf(), section.header.sh_link));
    Elf_Data* data = elf_getdata(section.handle, nullptr);
    GElf_Rela entry;
    for (int index = 0; gelf_getrela(data, index, &entry) != nullptr; ++index) {
      if (GElf_Sym symbol; GELF_R_SYM(entry.r_info) != 0) {
        if (symbols.get(GELF_R_SYM(entry.r_info), symbol))
          names[entry.r_offset] = symbols.name_of(symbol);
      } else if (const Function* chooser =
                     table.function_at(static_cast<uint64_t>(entry.r_addend))) {
        names[entry.r_offset] = chooser->symbol;
      }
    }
  }
  return names;
}

}  // namespace

SymbolTable::SymbolTable(const ElfImage& image, const ElfImage* debug_file) {
  add_functions(image, true);
  add_functions(debug_file != nullptr ? *debug_file : image, false);
  std::ranges::sort(functions_, [](const Function& left, const Function& right) {
    if (left.address != right.address) return left.address < right.address;
    return alias_rank(left) < alias_rank(right);
  });
  const auto repeats = std::ranges::unique(functions_, {}, [](const Function& function) {
    return std::pair(function.address, function.symbol);
  });
  functions_.erase(repeats.begin(), repeats.end());
  add_stubs(image);
  if (image.was_rewritten() || (debug_file != nullptr && debug_file->was_rewritten())) {
    functions_.clear();
    stubs_.clear();
  }
}

const Function* SymbolTable::function_at(uint64_t address) const {
  const Function* function = find_in(functions_, address);
  return function != nullptr ? function : find_in(stubs_, address);
}

void SymbolTable::add_functions(const ElfImage& image, bool exported) {
  const Section* section = image.section(exported ? ".dynsym" : ".symtab");
  if (section == nullptr) return;
  const SymbolSection symbols(image.elf(), section->handle);
  GElf_Sym symbol;
  for (uint64_t index = 0; symbols.get(index, symbol); ++index) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) continue;
    const std::string_view name = symbols.name_of(symbol);
    // .dynsym has the same name without its version.
    if (name.empty() || name.find('@') != std::string_view::npos) continue;
    const uint64_t thumb_bit = image.is_arm32() ? symbol.st_value & 1 : 0;
    functions_.push_back(
        {name, symbol.st_value - thumb_bit, symbol.st_size, type == STT_GNU_IFUNC});
  }
}

void SymbolTable::add_stubs(const ElfImage& image) {
  const auto names = slot_names(image, *this);
  for (const Section& section : image.sections()) {
    if (!section.name.starts_with(".plt") && section.name != ".iplt") continue;
    const Elf_Data* data = elf_rawdata(section.handle, nullptr);
    if (data == nullptr || data->d_buf == nullptr) continue;
    const std::span code(static_cast<const std::byte*>(data->d_buf), data->d_size);
    for (const Stub& stub : find_stubs(image.machine(), section.header.sh_addr, code)) {
      const auto name = names.find(stub.slot);
      if (name == names.end() || name->second.empty()) continue;
      stubs_.push_back(
          {stub_names_.emplace_back(std::string(name->second) + "@plt"), stub.address, stub.size});
    }
  }
  std::ranges::sort(stubs_, {}, &Function::address);
}

std::optional<uint64_t> find_variable(const ElfImage& image, std::string_view name) {
  for (const std::string_view table : {".dynsym", ".symtab"}) {
    const Section* section = image.section(table);
    if (section == nullptr) continue;
    const SymbolSection symbols(image.elf(), section->handle);
    GElf_Sym symbol;
    for (uint64_t index = 0; symbols.get(index, symbol); ++index) {
      if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
          symbols.name_of(symbol) == name)
        return symbol.st_value;
    }
  }
  return std::nullopt;
}

}  // namespace weft::symbols
