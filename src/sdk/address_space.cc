#include "sdk/address_space.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "sdk/system.h"

// So it is null in a static program that never calls it, and our own import differs from others'.
#pragma weak mlockall

namespace weft::sdk {
namespace {

struct Imports {
  const ElfW(Sym) * symbols = nullptr;
  const char* names = nullptr;
  uint32_t count = 0;
};

Imports imports_of(const dl_phdr_info& object, const ElfW(Dyn) * entry) {
  Imports imports;
  for (; entry->d_tag != DT_NULL; ++entry) {
    // Some loaders have added the object's address to these, and some have not.
    const ElfW(Addr) value = entry->d_un.d_ptr;
    const ElfW(Addr) address = value < object.dlpi_addr ? object.dlpi_addr + value : value;
    if (entry->d_tag == DT_SYMTAB) imports.symbols = reinterpret_cast<const ElfW(Sym)*>(address);
    if (entry->d_tag == DT_STRTAB) imports.names = reinterpret_cast<const char*>(address);
    // The second word of either table is a number of symbols, among which all imports are.
    if (entry->d_tag == DT_HASH || entry->d_tag == DT_GNU_HASH) {
      const uint32_t count = reinterpret_cast<const uint32_t*>(address)[1];
      if (count > imports.count) imports.count = count;
    }
  }
  return imports.symbols != nullptr && imports.names != nullptr ? imports : Imports();
}

int calls_mlockall(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
  for (size_t i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = object->dlpi_phdr[i];
    if (segment.p_type != PT_DYNAMIC) continue;
    const Imports imports =
        imports_of(*object, reinterpret_cast<const ElfW(Dyn)*>(object->dlpi_addr + segment.p_vaddr));
    for (uint32_t index = 0; index < imports.count; ++index) {
      const ElfW(Sym)& symbol = imports.symbols[index];
      if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL &&
          strcmp(imports.names + symbol.st_name, "mlockall") == 0) {
        return 1;
      }
    }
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
