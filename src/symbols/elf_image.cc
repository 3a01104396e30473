#include "symbols/elf_image.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace weft::symbols {
namespace {

bool is_dwarf_part(std::string_view section, std::span<const std::string_view> parts) {
  constexpr std::string_view kPrefix = ".debug_";
  return section.starts_with(kPrefix) &&
         std::ranges::find(parts, section.substr(kPrefix.size())) != parts.end();
}

Machine machine_of(const GElf_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    return Machine::kOther;
  if (header.e_machine == EM_X86_64) return Machine::kX86_64;
  return header.e_machine == EM_AARCH64 ? Machine::kAarch64 : Machine::kOther;
}

}  // namespace

std::unique_ptr<ElfImage> ElfImage::open(const std::string& path) {
  auto image = std::make_unique<ElfImage>();
  struct stat& status = image->status_;
  // Merely to open a device or a pipe can have effects.
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return nullptr;
  image->file_ = File(descriptor, path);
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  elf_version(EV_CURRENT);
  image->elf_.reset(elf_begin(descriptor, ELF_C_READ, nullptr));
  return image->read_headers() ? std::move(image) : nullptr;
}

std::unique_ptr<ElfImage> ElfImage::copy_of(std::span<const char> memory) {
  auto image = std::make_unique<ElfImage>();
  image->memory_.assign(memory.begin(), memory.end());
  elf_version(EV_CURRENT);
  image->elf_.reset(elf_memory(image->memory_.data(), memory.size()));
  return image->read_headers() ? std::move(image) : nullptr;
}

bool ElfImage::read_headers() {
  GElf_Ehdr header;
  if (gelf_getehdr(elf(), &header) == nullptr) return false;
  machine_ = machine_of(header);
  is_arm32_ = header.e_machine == EM_ARM;

  size_t names = 0;
  elf_getshdrstrndx(elf(), &names);
  for (Section section; (section.handle = elf_nextscn(elf(), section.handle)) != nullptr;) {
    const GElf_Shdr& found = section.header;
    if (gelf_getshdr(section.handle, &section.header) == nullptr) break;
    if (found.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf(), names, found.sh_name);
    section.name = name != nullptr ? name : "";
    sections_.push_back(section);
    if (found.sh_type == SHT_NOTE)
      read_build_id(found.sh_offset, found.sh_size, found.sh_addralign);
  }
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf(), index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD) segments_.push_back(segment);
    if (segment.p_type == PT_NOTE)
      read_build_id(segment.p_offset, segment.p_filesz, segment.p_align);
  }
  return true;
}

void ElfImage::read_build_id(uint64_t offset, uint64_t size, uint64_t alignment) {
  constexpr uint64_t kLongestNotes = 4096;
  if (!build_id_.empty() || size > kLongestNotes) return;
  Elf_Data* notes =
      elf_getdata_rawchunk(elf(), static_cast<int64_t>(offset), static_cast<size_t>(size),
                           alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
  if (notes == nullptr) return;
  const auto* bytes = static_cast<const uint8_t*>(notes->d_buf);
  GElf_Nhdr note;
  size_t name = 0;
  size_t value = 0;
  for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &value)) != 0;) {
    if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4) continue;
    if (std::memcmp(bytes + name, "GNU", 4) != 0) continue;
    for (const uint8_t byte : std::span(bytes + value, note.n_descsz))
      build_id_ += fmt::format("{:02x}", byte);
    return;
  }
}

bool ElfImage::was_rewritten() const {
  struct stat now{};
  return memory_.empty() &&
         (fstat(file_.descriptor(), &now) != 0 || now.st_size != status_.st_size ||
          now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
          now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec);
}

std::optional<uint64_t> ElfImage::address_at(uint64_t file_offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (file_offset - segment.p_offset < segment.p_filesz)
      return file_offset - segment.p_offset + segment.p_vaddr;
  }
  return std::nullopt;
}

std::optional<uint64_t> ElfImage::file_offset_of(uint64_t address) const {
  for (const GElf_Phdr& segment : segments_) {
    if (address - segment.p_vaddr < segment.p_filesz)
      return address - segment.p_vaddr + segment.p_offset;
  }
  return std::nullopt;
}

bool ElfImage::read(uint64_t address, std::span<std::byte> bytes) const {
  const auto offset = file_offset_of(address);
  if (!offset) return false;
  if (memory_.empty()) {
    return pread(file_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(*offset)) ==
           std::ssize(bytes);
  }
  if (*offset > memory_.size() || bytes.size() > memory_.size() - *offset) return false;
  std::memcpy(bytes.data(), memory_.data() + *offset, bytes.size());
  return true;
}

const Section* ElfImage::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() ? &*found : nullptr;
}

uint64_t ElfImage::dwarf_bytes(std::span<const std::string_view> parts) const {
  constexpr uint64_t kAbsurd = uint64_t{1} << 40;  // so that the sum cannot wrap
  uint64_t bytes = 0;
  for (const Section& section : sections_) {
    if (!is_dwarf_part(section.name, parts)) continue;
    uint64_t size = section.header.sh_size;
    if ((section.header.sh_flags & SHF_COMPRESSED) != 0) {
      // gelf_getchdr would read the whole section.
      Elf64_Chdr wide{};
      Elf32_Chdr narrow{};
      if (pread(file_.descriptor(), &wide, sizeof wide,
                static_cast<off_t>(section.header.sh_offset)) != sizeof wide)
        return kAbsurd;
      std::memcpy(&narrow, &wide, sizeof narrow);
      size = gelf_getclass(elf()) == ELFCLASS64 ? wide.ch_size : narrow.ch_size;
    }
    bytes += std::min(size, kAbsurd);
  }
  return bytes;
}

DwarfSections ElfImage::read_dwarf(std::span<const std::string_view> parts) const {
  DwarfSections result;
  result.elf.reset(elf_begin(file_.descriptor(), ELF_C_READ, nullptr));
  if (!result.elf) return {};
  // libdw reads every section that it knows, so hide the others in this copy of the headers.
  for (const Section& section : sections_) {
    if (!section.name.starts_with(".debug_") && !section.name.starts_with(".zdebug_")) continue;
    if (is_dwarf_part(section.name, parts)) continue;
    GElf_Shdr hidden = section.header;
    hidden.sh_type = SHT_NOBITS;
    gelf_update_shdr(elf_getscn(result.elf.get(), elf_ndxscn(section.handle)), &hidden);
  }
  result.dwarf.reset(dwarf_begin_elf(result.elf.get(), DWARF_C_READ, nullptr));
  if (!result.dwarf || was_rewritten()) return {};
  // libdw trusts that the last string of a section ends within it.
  for (const std::string_view name : {".debug_str", ".debug_line_str"}) {
    const Section* strings = section(name);
    if (strings == nullptr || !is_dwarf_part(name, parts)) continue;
    Elf_Data* data =
        elf_getdata(elf_getscn(result.elf.get(), elf_ndxscn(strings->handle)), nullptr);
    if (data != nullptr && data->d_buf != nullptr && data->d_size > 0)
      static_cast<char*>(data->d_buf)[data->d_size - 1] = '\0';
  }
  return result;
}

}  // namespace weft::symbols
