#include "adapters/preload/imports.h"

#include <sys/mman.h>
#include <unistd.h>

#include <initializer_list>
#include <type_traits>

namespace weft::preload {
namespace {

// Each architecture has one kind of relocation. Those of 32 bits have no addend.
constexpr bool kIs64Bit = sizeof(void*) == 8;
using Relocation = std::conditional_t<kIs64Bit, ElfW(Rela), ElfW(Rel)>;
constexpr int kTableTag = kIs64Bit ? DT_RELA : DT_REL;
constexpr int kTableSizeTag = kIs64Bit ? DT_RELASZ : DT_RELSZ;
constexpr int kRelativeCountTag = kIs64Bit ? DT_RELACOUNT : DT_RELCOUNT;
constexpr int kSymbolShift = kIs64Bit ? 32 : 8;

template <class T>
T* pointer_to(uintptr_t address) {
  return reinterpret_cast<T*>(address);
}

const Object::Segment* segment_of_type(const Object& object, ElfW(Word) type) {
  for (const Object::Segment& segment : object.segments()) {
    if (segment.p_type == type) return &segment;
  }
  return nullptr;
}

struct Tables {
  const ElfW(Sym) * symbols = nullptr;
  const char* names = nullptr;
  const uint32_t* gnu_hash = nullptr;
  /// A number for each symbol, and the versions of other libraries that those numbers stand for.
  const ElfW(Versym) * version_numbers = nullptr;
  uintptr_t needed_versions = 0;
  /// Those that are bound at once, less those that name no symbol.
  std::span<const Relocation> addresses;
  /// Those that may be bound at the first call.
  std::span<const Relocation> calls;
};

Tables tables_of(const Object& object) {
  const Object::Segment* dynamic = segment_of_type(object, PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  uintptr_t values[DT_JMPREL + 1] = {};
  uintptr_t version_numbers = 0;
  uintptr_t needed_versions = 0;
  uintptr_t gnu_hash = 0;
  size_t relative_count = 0;
  for (const auto* entry = pointer_to<const ElfW(Dyn)>(object.bias() + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL) values[entry->d_tag] = entry->d_un.d_val;
    if (entry->d_tag == kRelativeCountTag) relative_count = entry->d_un.d_val;
    if (entry->d_tag == DT_GNU_HASH) gnu_hash = entry->d_un.d_val;
    if (entry->d_tag == DT_VERSYM) version_numbers = entry->d_un.d_val;
    if (entry->d_tag == DT_VERNEED) needed_versions = object.bias() + entry->d_un.d_val;
  }
  // The loader has added the bias to these, unless the section is read-only.
  const auto address = [&](uintptr_t value) {
    return value + (object.contains(pointer_to<void>(value)) ? 0 : object.bias());
  };
  const auto relocations = [&](int tag, int size_tag) {
    return std::span(pointer_to<const Relocation>(address(values[tag])),
                     values[size_tag] / sizeof(Relocation));
  };
  Tables tables{.symbols = pointer_to<const ElfW(Sym)>(address(values[DT_SYMTAB])),
                .names = pointer_to<const char>(address(values[DT_STRTAB])),
                .version_numbers = pointer_to<const ElfW(Versym)>(address(version_numbers)),
                .needed_versions = needed_versions,
                .addresses = relocations(kTableTag, kTableSizeTag)};
  if (gnu_hash != 0) tables.gnu_hash = pointer_to<const uint32_t>(address(gnu_hash));
  if (relative_count <= tables.addresses.size())
    tables.addresses = tables.addresses.subspan(relative_count);
  if (values[DT_PLTREL] == kTableTag) tables.calls = relocations(DT_JMPREL, DT_PLTRELSZ);
  return tables;
}

/// The version that the object asks of a symbol; null for none.
const char* version_of(const Tables& tables, size_t symbol) {
  for (uintptr_t at = tables.needed_versions; at != 0;) {
    const auto& library = *pointer_to<const ElfW(Verneed)>(at);
    uintptr_t next = at + library.vn_aux;
    for (size_t i = 0; i < library.vn_cnt; ++i) {
      const auto& version = *pointer_to<const ElfW(Vernaux)>(next);
      if (version.vna_other == tables.version_numbers[symbol])
        return tables.names + version.vna_name;
      next += version.vna_next;
    }
    at = library.vn_next != 0 ? at + library.vn_next : 0;
  }
  return nullptr;
}

/// The loader makes the whole pages of PT_GNU_RELRO read-only once it has bound them.
void overwrite(const Object& object, void** slot, void* function) {
  const auto page_size = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto page_of = [&](uintptr_t address) { return address & ~(page_size - 1); };
  const uintptr_t page = page_of(reinterpret_cast<uintptr_t>(slot));
  const Object::Segment* relro = segment_of_type(object, PT_GNU_RELRO);
  const bool is_read_only = relro != nullptr && page >= page_of(object.bias() + relro->p_vaddr) &&
                            page < page_of(object.bias() + relro->p_vaddr + relro->p_memsz);
  if (is_read_only && mprotect(pointer_to<void>(page), page_size, PROT_READ | PROT_WRITE) != 0)
    return;
  __atomic_store_n(slot, function, __ATOMIC_RELEASE);
  if (is_read_only) mprotect(pointer_to<void>(page), page_size, PROT_READ);
}

bool is_writable_slot(const Object& object, uintptr_t address) {
  const Object::Segment* segment = object.segment_at(pointer_to<void>(address));
  return segment != nullptr && (segment->p_flags & PF_W) != 0 && address % alignof(void*) == 0;
}

}  // namespace

bool replace_imports(const Object& object, IsWanted is_wanted, StandIn stand_in) {
  const Tables tables = tables_of(object);
  bool refers_to_any = false;
  for (const bool may_be_lazy : {false, true}) {
    for (const Relocation& relocation : may_be_lazy ? tables.calls : tables.addresses) {
      const size_t symbol = relocation.r_info >> kSymbolShift;
      if (tables.symbols[symbol].st_shndx != SHN_UNDEF) continue;
      const char* name = tables.names + tables.symbols[symbol].st_name;
      const uintptr_t address = object.bias() + relocation.r_offset;
      if (!is_wanted(name) || !is_writable_slot(object, address)) continue;
      refers_to_any = true;

      void** slot = pointer_to<void*>(address);
      void* function = *slot;
      // Until its first call, a lazy slot leads back into the object.
      if (object.contains(function))
        function = may_be_lazy ? object.binding(name, version_of(tables, symbol)) : nullptr;
      if (function == nullptr) continue;
      if (void* other = stand_in(name, function); other != function) overwrite(object, slot, other);
    }
  }
  return refers_to_any;
}

void* definition_in(const Object& object, const char* name) {
  const Tables tables = tables_of(object);
  if (tables.gnu_hash == nullptr || tables.gnu_hash[0] == 0) return nullptr;
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter)
    hash = hash * 33 + static_cast<unsigned char>(*letter);

  // A header of four numbers, a Bloom filter, each bucket's first symbol, and the symbols' hashes.
  const uint32_t bucket_count = tables.gnu_hash[0];
  const uint32_t first_hashed = tables.gnu_hash[1];
  const uint32_t* buckets = tables.gnu_hash + 4 + tables.gnu_hash[2] * (sizeof(void*) / 4);
  const uint32_t* hashes = buckets + bucket_count;
  for (uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
    const ElfW(Sym)& symbol = tables.symbols[index];
    if (symbol.st_shndx != SHN_UNDEF && same_text(tables.names + symbol.st_name, name))
      return pointer_to<void>(object.bias() + symbol.st_value);
    const bool ends_bucket = (hashes[index - first_hashed] & 1) != 0;
    if (ends_bucket) break;
  }
  return nullptr;
}

}  // namespace weft::preload
