#include "import/stacks/binary_files.h"

#include <elf.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace weft {
namespace {

namespace fs = std::filesystem;

/// These are most of a build folder or a sysroot, and need not be opened.
bool is_named_as_other_kind(const fs::path& file) {
  constexpr std::array<std::string_view, 24> kExtensions = {
      ".a", ".c",   ".cc",   ".cmake", ".cpp", ".d",    ".go",  ".gz",
      ".h", ".hpp", ".html", ".java",  ".js",  ".json", ".md",  ".mo",
      ".o", ".png", ".py",   ".pyc",   ".rs",  ".svg",  ".txt", ".xml"};
  return std::ranges::binary_search(kExtensions, file.extension().native());
}

/// Reading a file of /proc or /sys may block, or do something.
bool is_kernel_interface(const fs::path& path) {
  struct statfs system{};
  return statfs(path.c_str(), &system) == 0 &&
         (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

bool may_be_binary(const fs::directory_entry& entry) {
  std::error_code unreadable;
  return !is_named_as_other_kind(entry.path()) && entry.is_regular_file(unreadable) &&
         entry.file_size(unreadable) > sizeof(Elf32_Ehdr) &&
         !(entry.is_symlink(unreadable) && is_kernel_interface(entry.path()));
}

/// In order of name, so that the result does not depend on the file system. Empty if it is
/// unreadable.
std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code failure;
  for (fs::directory_iterator next(folder, failure); !failure && next != fs::directory_iterator();
       next.increment(failure)) {
    entries.push_back(*next);
  }
  std::ranges::sort(entries, {}, [](const fs::directory_entry& entry) -> const std::string& {
    return entry.path().native();
  });
  return entries;
}

}  // namespace

void for_each_binary_file(const fs::path& folder,
                          const std::function<void(const fs::path&)>& visit) {
  std::error_code unreadable;
  if (fs::is_regular_file(folder, unreadable)) return visit(folder);
  for (std::vector<fs::path> pending = {folder}; !pending.empty();) {
    const fs::path current = std::move(pending.back());
    pending.pop_back();
    if (is_kernel_interface(current)) continue;
    for (const fs::directory_entry& entry : entries_of(current)) {
      if (!entry.is_symlink(unreadable) && entry.is_directory(unreadable)) {
        pending.push_back(entry.path());
      } else if (may_be_binary(entry)) {
        visit(entry.path());
      }
    }
  }
}

}  // namespace weft
