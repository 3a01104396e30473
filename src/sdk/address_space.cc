#include "sdk/address_space.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "sdk/system.h"

// So it is null in a static program that never calls it, and our own import differs from others'.
#pragma weak mlockall

namespace weft::sdk {
namespace {

constexpr char kFunction[] = "mlockall";

constexpr uint32_t gnu_hash_of(const char* name) {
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

  bool import_the_function() const {
    if (symbols_ == nullptr || names_ == nullptr) return false;
    if (table_ == nullptr) return old_table_ != nullptr && is_among(0, old_table_[1]);
    // Imports come before the symbols that are hashed, unless their address is taken.
    const uint32_t bucket_count = table_[0];
    const uint32_t first_hashed = table_[1];
    const uint32_t* buckets = table_ + 4 + table_[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t first = bucket_count != 0 ? buckets[gnu_hash_of(kFunction) % bucket_count] : 0;
    uint32_t last = first;
    while (first != 0 && buckets[bucket_count + last - first_hashed] % 2 == 0) ++last;
    return is_among(0, first_hashed) || is_among(first, last + 1);
  }

 private:
  bool is_among(uint32_t first, uint32_t end) const {
    for (const ElfW(Sym)* symbol = symbols_ + first; symbol < symbols_ + end; ++symbol) {
      if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL &&
          strcmp(names_ + symbol->st_name, kFunction) == 0) {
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

int calls_mlockall(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
  for (size_t i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = object->dlpi_phdr[i];
    const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(object->dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_DYNAMIC && Symbols(*object, entries).import_the_function()) return 1;
  }
  return 0;
}

/// Looks at the first object, which is the program.
int lacks_loader(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
  for (size_t i = 0; i < object->dlpi_phnum; ++i) {
    if (object->dlpi_phdr[i].p_type == PT_INTERP) return -1;
  }
  return 1;
}

bool may_lock_without_limit() {
  constexpr uint64_t kIpcLock = 1 << 14;
  constexpr char kKey[] = "CapEff:";
  // Too large for a small stack.
  static char status[4096];
  status[read_file("/proc/self/status", status, sizeof status - 1)] = '\0';
  const char* line = strstr(status, kKey);
  return line != nullptr && (strtoull(line + sizeof kKey, nullptr, 16) & kIpcLock) != 0;
}

uint64_t room_under(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
  char pages[32] = {};
  read_file("/proc/self/statm", pages, sizeof pages - 1);
  const uint64_t mapped = strtoull(pages, nullptr, 10) * static_cast<uint64_t>(getpagesize());
  // A program that is beyond the limit by itself gains nothing from our modesty.
  return mapped <= limit.rlim_cur ? limit.rlim_cur - mapped : UINT64_MAX;
}

}  // namespace

bool may_lock_memory() {
  if (dl_iterate_phdr(lacks_loader, nullptr) > 0) return &mlockall != nullptr;
  return dl_iterate_phdr(calls_mlockall, nullptr) != 0;
}

uint64_t spare_address_space(bool locks_memory) {
  const uint64_t mappable = room_under(RLIMIT_AS);
  const uint64_t lockable =
      locks_memory && !may_lock_without_limit() ? room_under(RLIMIT_MEMLOCK) : UINT64_MAX;
  return mappable < lockable ? mappable : lockable;
}

}  // namespace weft::sdk
