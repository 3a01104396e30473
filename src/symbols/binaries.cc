// Finds the very file that a process has mapped. Its path may mean another file to us, or by now.
#include <fmt/core.h>
#include <link.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "symbols/address_space.h"
#include "symbols/elf_image.h"

namespace weft::symbols {
namespace {

constexpr uint64_t kDebugBytesOfAllFiles = 32 << 20;
/// Files that no process maps stay open, since a script may run the same programs again and again.
constexpr size_t kMostIdleFiles = 32;

constexpr std::string_view kVdso = "[vdso]";

std::string_view without_deleted(std::string_view path) {
  constexpr std::string_view kDeleted = " (deleted)";
  return path.ends_with(kDeleted) ? path.substr(0, path.size() - kDeleted.size()) : path;
}

bool names_a_file(std::string_view path) {
  return path.starts_with('/') && path != "//anon" && path != "/dev/zero" &&
         path != "/anon_hugepage" && !path.starts_with("/SYSV");
}

/// The kernel gives all programs of one word size the same vdso.
std::unique_ptr<ElfImage> own_vdso(const Mapping& mapping) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr || (mapping.begin > UINT32_MAX) != (sizeof(void*) == 8)) return nullptr;
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  return ElfImage::copy_of({reinterpret_cast<const char*>(header), size});
}

bool has_inode_of(const ElfImage& image, const Mapping& mapping) {
  const struct stat& status = image.status();
  if (status.st_dev == mapping.device) return status.st_ino == mapping.inode;
  // These two tell stat of another device than they tell a mapping. An overlay may also put the
  // number of a layer in the inode's high bits.
  struct statfs system{};
  if (fstatfs(image.file().descriptor(), &system) != 0) return false;
  const auto type = static_cast<uint32_t>(system.f_type);
  return (type == OVERLAYFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC) &&
         static_cast<uint32_t>(status.st_ino) == static_cast<uint32_t>(mapping.inode);
}

/// A time in the future says nothing: many boards start with their clock in 1970.
bool was_written_within(const ElfImage& image, Duration age) {
  const timespec& written = image.status().st_mtim;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const double seconds_ago = now.count() - static_cast<double>(written.tv_sec) -
                             static_cast<double>(written.tv_nsec) / 1e9;
  return seconds_ago >= 0 && seconds_ago < static_cast<double>(age) / 1e9;
}

bool is_mapped_file(const ElfImage& image, const Mapping& mapping) {
  if (!mapping.build_id.empty()) return image.build_id() == mapping.build_id;
  // A new file often gets the inode of the one that it replaces.
  return has_inode_of(image, mapping) && !was_written_within(image, mapping.age);
}

std::unique_ptr<ElfImage> open_mapped_file(pid_t pid, const Mapping& mapping) {
  if (mapping.path == kVdso) return own_vdso(mapping);
  const std::string_view path = without_deleted(mapping.path);
  // The last two reach a deleted file: any with privileges, and the program itself without.
  for (const std::string& candidate :
       {std::string(path), fmt::format("/proc/{}/root{}", pid, path),
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.begin, mapping.end),
        fmt::format("/proc/{}/exe", pid)}) {
    auto image = ElfImage::open(candidate);
    if (image && is_mapped_file(*image, mapping)) return image;
  }
  return nullptr;
}

/// Copies with one build id may differ in their symbols and layout, so the path counts too.
std::string key_of(const Mapping& mapping) {
  if (mapping.path == kVdso) return mapping.begin > UINT32_MAX ? "vdso" : "vdso32";
  return fmt::format("{} {} {} {}", mapping.build_id, mapping.device, mapping.inode,
                     without_deleted(mapping.path));
}

/// A file may need two descriptors, and the rest of the recorder needs some.
size_t most_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<size_t>(std::min<rlim_t>(limit.rlim_cur, 1 << 16) / 3);
}

}  // namespace

struct Binaries::Cache {
  struct Entry {
    std::shared_ptr<Binary> binary;
    uint64_t last_use = 0;
  };

  void close_oldest_idle_files() {
    std::vector<decltype(entries)::iterator> idle;
    for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
      if (entry->second.binary.use_count() == 1) idle.push_back(entry);
    }
    std::ranges::sort(idle, {}, [](const auto& entry) { return entry->second.last_use; });
    for (size_t index = 0; index + kMostIdleFiles < idle.size(); ++index)
      entries.erase(idle[index]);
  }

  std::map<std::string, Entry> entries;
  std::shared_ptr<DebugBudget> budget =
      std::make_shared<DebugBudget>(DebugBudget{kDebugBytesOfAllFiles});
  uint64_t uses = 0;
  uint64_t last_id = 0;
};

Binaries::Binaries() : cache_(std::make_unique<Cache>()) {}
Binaries::~Binaries() = default;

std::shared_ptr<Binary> Binaries::open(pid_t pid, const Mapping& mapping) {
  const std::string_view path = without_deleted(mapping.path);
  if (path != kVdso && !names_a_file(path)) return nullptr;
  Cache::Entry& entry = cache_->entries[key_of(mapping)];
  entry.last_use = ++cache_->uses;
  std::shared_ptr<Binary> binary = entry.binary;
  if (binary && binary->elf && !binary->elf->image().was_rewritten() &&
      (path == kVdso || is_mapped_file(binary->elf->image(), mapping)))
    return binary;

  cache_->close_oldest_idle_files();
  auto image =
      cache_->entries.size() <= most_open_files() ? open_mapped_file(pid, mapping) : nullptr;
  if (!image && binary && !binary->elf) return binary;
  binary = std::make_shared<Binary>();
  binary->id = ++cache_->last_id;
  binary->path = path;
  binary->build_id = image ? image->build_id() : mapping.build_id;
  binary->elf = ElfFile::open(std::move(image), cache_->budget);
  return entry.binary = binary;
}

}  // namespace weft::symbols
