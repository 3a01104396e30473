#include "symbols/elf_file.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "base/byte_cursor.h"
#include "symbols/debug_info.h"
#include "symbols/elf_image.h"
#include "symbols/frame_rules.h"
#include "symbols/symbol_table.h"

namespace weft::symbols {
namespace {

constexpr std::string_view kSystemDebugFolder = "/usr/lib/debug";

/// What a file with a budget may read: some tens of milliseconds' worth.
constexpr uint64_t kMostQuickBytes = 16 << 20;
constexpr uint64_t kMostQuickCompressedBytes = 4 << 20;

std::vector<std::string> debug_file_paths(const ElfImage& image) {
  const std::string& id = image.build_id();
  std::vector<std::string> paths;
  const Section* link = image.section(".gnu_debuglink");
  const Elf_Data* data = link != nullptr ? elf_rawdata(link->handle, nullptr) : nullptr;
  if (data != nullptr && data->d_buf != nullptr) {
    const std::string_view name =
        ByteCursor({static_cast<const std::byte*>(data->d_buf), data->d_size}).text(1);
    const std::string folder = std::filesystem::path(image.file().name()).remove_filename();
    paths = {fmt::format("{}{}", folder, name), fmt::format("{}.debug/{}", folder, name)};
  }
  paths.push_back(
      fmt::format("{}/.build-id/{}/{}.debug", kSystemDebugFolder, id.substr(0, 2), id.substr(2)));
  return paths;
}

std::unique_ptr<ElfImage> find_debug_file(const ElfImage& image) {
  if (image.build_id().empty() || image.section(".debug_info") != nullptr) return nullptr;
  for (const std::string& path : debug_file_paths(image)) {
    auto found = ElfImage::open(path);
    if (found && found->build_id() == image.build_id() && found->section(".symtab") != nullptr)
      return found;
  }
  return nullptr;
}

/// Not so a distribution's DWARF: it is compressed, and refers to further files. Inlined calls
/// within the system's libraries also say little to a user.
bool is_quick_to_read(const ElfImage& image, uint64_t bytes) {
  if (image.file().name().starts_with(kSystemDebugFolder)) return false;
  if (image.section(".gnu_debugaltlink") != nullptr) return false;
  const bool compressed = (image.section(".debug_info")->header.sh_flags & SHF_COMPRESSED) != 0;
  return bytes <= (compressed ? kMostQuickCompressedBytes : kMostQuickBytes);
}

class LazyElfFile final : public ElfFile {
 public:
  LazyElfFile(std::unique_ptr<ElfImage> image, std::shared_ptr<DebugBudget> budget)
      : image_(std::move(image)), budget_(std::move(budget)), frame_rules_(*image_) {}
  ~LazyElfFile() override {
    if (budget_) budget_->bytes_left += bytes_taken_;
  }

  const std::string& build_id() const override { return image_->build_id(); }
  std::optional<uint64_t> address_at(uint64_t file_offset) const override {
    return image_->address_at(file_offset);
  }
  std::optional<uint64_t> file_offset_of(uint64_t address) const override {
    return image_->file_offset_of(address);
  }
  std::span<const Function> functions() override { return symbols().functions(); }
  const Function* function_at(uint64_t address) override { return symbols().function_at(address); }
  const ElfImage& image() const override { return *image_; }
  FrameRules& frame_rules() override { return frame_rules_; }

  std::vector<Location> locate(uint64_t address) override {
    const Function* function = function_at(address);
    if (!std::exchange(sought_debug_info_, true)) read_debug_info();
    auto locations = debug_info_ ? debug_info_->locate(address) : std::vector<Location>();
    // The symbol's name, so that a function is called the same with DWARF and without.
    if (function != nullptr) {
      if (locations.empty()) locations.emplace_back();
      locations[0].function = function_name(function->symbol);
    }
    return locations;
  }

 private:
  const SymbolTable& symbols() {
    if (!symbols_) {
      debug_file_ = find_debug_file(*image_);
      symbols_.emplace(*image_, debug_file_.get());
    }
    return *symbols_;
  }

  void read_debug_info() {
    const ElfImage& source = debug_file_ ? *debug_file_ : *image_;
    if (source.section(".debug_info") == nullptr) return;
    if (budget_) {
      const uint64_t bytes = DebugInfo::bytes_in(source);
      if (bytes > budget_->bytes_left || !is_quick_to_read(source, bytes)) return;
      budget_->bytes_left -= bytes;
      bytes_taken_ = bytes;
    }
    debug_info_.emplace(source, budget_ == nullptr);
  }

  std::unique_ptr<ElfImage> image_;
  std::unique_ptr<ElfImage> debug_file_;
  std::shared_ptr<DebugBudget> budget_;
  uint64_t bytes_taken_ = 0;
  FrameRules frame_rules_;
  std::optional<SymbolTable> symbols_;
  bool sought_debug_info_ = false;
  std::optional<DebugInfo> debug_info_;
};

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  return open(ElfImage::open(path), nullptr);
}

std::unique_ptr<ElfFile> ElfFile::open(std::unique_ptr<ElfImage> image,
                                       std::shared_ptr<DebugBudget> budget) {
  if (!image) return nullptr;
  return std::make_unique<LazyElfFile>(std::move(image), std::move(budget));
}

}  // namespace weft::symbols
