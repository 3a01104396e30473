#include "symbols/address_space.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "base/file.h"
#include "base/text.h"

namespace weft::symbols {

std::vector<Mapping> read_mappings(pid_t pid) {
  return parse_mappings(read_small_file(fmt::format("/proc/{}/maps", pid)).value_or(""));
}

std::vector<Mapping> parse_mappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  for (const std::string_view text : split(maps, '\n')) {
    const std::string line(text);
    Mapping mapping;
    char executable = 0;
    unsigned major = 0;
    unsigned minor = 0;
    int length = 0;
    const int fields = std::sscanf(
        line.c_str(), "%" SCNx64 "-%" SCNx64 " %*c%*c%c%*c %" SCNx64 " %x:%x %" SCNu64 "%n",
        &mapping.begin, &mapping.end, &executable, &mapping.file_offset, &major, &minor,
        &mapping.inode, &length);
    if (fields != 7 || executable != 'x') continue;
    mapping.device = makedev(major, minor);
    mapping.path = trim(text.substr(static_cast<size_t>(length)));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

/// What all the pieces of one mapping share, also across forks.
struct AddressSpace::MappedFile {
  /// A child that has exited cannot lead us into its container, but its parent still can.
  bool should_open_through(pid_t pid) const {
    constexpr int kMostAttempts = 16;
    return attempts == 0 || (binary && !binary->elf && pid != last_pid && attempts < kMostAttempts);
  }

  void open_through(pid_t pid, Binaries& binaries) {
    const std::chrono::nanoseconds since = std::chrono::steady_clock::now() - learnt_at;
    Mapping aged = mapping;
    aged.age += since.count();
    binary = binaries.open(pid, aged);
    last_pid = pid;
    ++attempts;
  }

  Mapping mapping;
  std::chrono::steady_clock::time_point learnt_at = std::chrono::steady_clock::now();
  std::shared_ptr<Binary> binary{};
  pid_t last_pid = 0;
  int attempts = 0;
};

struct AddressSpace::Region {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::shared_ptr<MappedFile> file;
};

AddressSpace::AddressSpace(Binaries& binaries, pid_t pid)
    : binaries_(&binaries), pid_(pid), regions_(std::make_shared<Regions>()) {}

AddressSpace AddressSpace::fork(pid_t child) const {
  AddressSpace copy = *this;
  copy.pid_ = child;
  return copy;
}

void AddressSpace::clear() { regions_ = std::make_shared<Regions>(); }

void AddressSpace::map(Mapping mapping) {
  const uint64_t begin = mapping.begin;
  const uint64_t end = mapping.end;
  if (begin >= end) return;
  if (regions_.use_count() > 1) regions_ = std::make_shared<Regions>(*regions_);
  const auto first = std::ranges::upper_bound(*regions_, begin, {}, &Region::end);
  const auto last = std::ranges::lower_bound(*regions_, end, {}, &Region::begin);
  Regions pieces;
  if (first != last && first->begin < begin) pieces.push_back({first->begin, begin, first->file});
  // The kernel's pages for probes, and for the oldest system calls, are no part of the program.
  if (!mapping.path.starts_with("[uprobes") && mapping.path != "[vsyscall]")
    pieces.push_back({begin, end, std::make_shared<MappedFile>(MappedFile{std::move(mapping)})});
  if (first != last && std::prev(last)->end > end)
    pieces.push_back({end, std::prev(last)->end, std::prev(last)->file});
  regions_->insert(regions_->erase(first, last), pieces.begin(), pieces.end());
}

std::optional<CodeAddress> AddressSpace::find(uint64_t address) {
  const auto region = std::ranges::upper_bound(*regions_, address, {}, &Region::end);
  if (region == regions_->end() || address < region->begin) return std::nullopt;
  MappedFile& file = *region->file;
  if (file.should_open_through(pid_)) file.open_through(pid_, *binaries_);
  if (!file.binary) return CodeAddress{nullptr, address};
  const uint64_t offset = address - file.mapping.begin + file.mapping.file_offset;
  if (!file.binary->elf) return CodeAddress{file.binary.get(), offset};
  const auto in_file = file.binary->elf->address_at(offset);
  if (!in_file) return std::nullopt;
  return CodeAddress{file.binary.get(), *in_file};
}

std::optional<uint64_t> AddressSpace::address_of(const CodeAddress& code) const {
  if (code.binary == nullptr) return code.address;
  const auto offset =
      code.binary->elf ? code.binary->elf->file_offset_of(code.address) : code.address;
  for (const Region& region : *regions_) {
    if (!offset || region.file->binary.get() != code.binary) continue;
    const uint64_t address =
        region.file->mapping.begin + *offset - region.file->mapping.file_offset;
    if (address >= region.begin && address < region.end) return address;
  }
  return std::nullopt;
}

uint64_t AddressSpace::end() const { return regions_->empty() ? 0 : regions_->back().end; }

}  // namespace weft::symbols
