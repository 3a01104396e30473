#include "sdk/loaded_objects.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace weft::sdk {
namespace {

uint32_t gnu_hash_of(const char* name) {
  uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

/// The dynamic symbols of one loaded object.
class Symbols {
 public:
  Symbols(const dl_phdr_info& object, const ElfW(Dyn) * entry) {
    for (; entry->d_tag != DT_NULL; ++entry) {
      // Some loaders have added the object's address to these, and some have not.
      const ElfW(Addr) value = entry->d_un.d_ptr;
      const ElfW(Addr) address = value < object.dlpi_addr ? object.dlpi_addr + value : value;
      if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const ElfW(Sym)*>(address);
      if (entry->d_tag == DT_STRTAB) names_ = reinterpret_cast<const char*>(address);
      if (entry->d_tag == DT_HASH) old_table_ = reinterpret_cast<const uint32_t*>(address);
      if (entry->d_tag == DT_GNU_HASH) table_ = reinterpret_cast<const uint32_t*>(address);
    }
  }

  bool include_import(const char* name) const {
    if (symbols_ == nullptr || names_ == nullptr) return false;
    if (table_ == nullptr) return old_table_ != nullptr && is_among(name, 0, old_table_[1]);
    // Imports come before the symbols that are hashed, unless their address is taken.
    const uint32_t bucket_count = table_[0];
    const uint32_t first_hashed = table_[1];
    const uint32_t* buckets = table_ + 4 + table_[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t first = bucket_count != 0 ? buckets[gnu_hash_of(name) % bucket_count] : 0;
    uint32_t last = first;
    while (first != 0 && buckets[bucket_count + last - first_hashed] % 2 == 0) ++last;
    return is_among(name, 0, first_hashed) || is_among(name, first, last + 1);
  }

 private:
  bool is_among(const char* name, uint32_t first, uint32_t end) const {
    for (const ElfW(Sym)* symbol = symbols_ + first; symbol < symbols_ + end; ++symbol) {
      if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL &&
          strcmp(names_ + symbol->st_name, name) == 0) {
        return true;
      }
    }
    return false;
  }

  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* table_ = nullptr;
  const uint32_t* old_table_ = nullptr;
};

/// Until `visit` returns true, which this then does too.
template <typename Visit>
bool any_object(Visit visit) {
  const auto call = [](dl_phdr_info* object, size_t, void* data) {
    return (*static_cast<Visit*>(data))(*object) ? 1 : 0;
  };
  return dl_iterate_phdr(call, &visit) != 0;
}

const ElfW(Phdr) * segment_of(const dl_phdr_info& object, uint32_t type) {
  for (size_t i = 0; i < object.dlpi_phnum; ++i) {
    if (object.dlpi_phdr[i].p_type == type) return &object.dlpi_phdr[i];
  }
  return nullptr;
}

}  // namespace

bool is_imported(const char* function) {
  return any_object([function](const dl_phdr_info& object) {
    const ElfW(Phdr)* dynamic = segment_of(object, PT_DYNAMIC);
    return dynamic != nullptr &&
           Symbols(object, reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + dynamic->p_vaddr))
               .include_import(function);
  });
}

bool is_static_program() {
  return !any_object(
      [](const dl_phdr_info& object) { return segment_of(object, PT_INTERP) != nullptr; });
}

bool can_be_unloaded() {
#ifdef WEFT_NEVER_UNLOADED
  return false;
#else
  // What dlopen loads comes after glibc's loader in the list. musl unloads nothing.
  const char* own_headers = reinterpret_cast<const char*>(&__ehdr_start) + __ehdr_start.e_phoff;
  bool is_after_loader = false;
  any_object([&](const dl_phdr_info& object) {
    if (reinterpret_cast<const char*>(object.dlpi_phdr) == own_headers) return true;
    is_after_loader = is_after_loader || strstr(object.dlpi_name, "/ld-linux") != nullptr;
    return false;
  });
  return is_after_loader;
#endif
}

}  // namespace weft::sdk
