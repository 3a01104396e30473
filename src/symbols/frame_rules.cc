#include "symbols/frame_rules.h"

#include <dwarf.h>

#include <bit>
#include <limits>
#include <utility>

#include "symbols/instructions.h"
#include "symbols/machines.h"

namespace weft::symbols {
namespace {

// When a file has this many, all are forgotten, and those in use are read again.
constexpr size_t kMostRules = 1 << 16;
constexpr size_t kMostGeneralRules = 1 << 12;

constexpr std::array<std::string_view, 1> kPartsForFrames = {"frame"};
constexpr uint64_t kMostDebugFrameBytes = 32 << 20;

/// Where a row of the tables says that a register of the caller is.
class SavedAt {
 public:
  SavedAt(Dwarf_Frame* row, int number) {
    failed_ = dwarf_frame_register(row, number, buffer_.data(), &operations_, &count_) != 0;
    if (failed_) count_ = 0;
  }
  SavedAt(const SavedAt&) = delete;

  bool failed() const { return failed_; }
  bool is_undefined() const { return count_ == 0 && operations_ != nullptr; }
  bool is_stored() const { return count_ > 0; }
  Expression expression() const { return {operations_, operations_ + count_}; }
  /// Nothing unless it is a whole number of words below the base.
  std::optional<uint16_t> slot() const {
    if (count_ != 2 || operations_[0].atom != DW_OP_call_frame_cfa ||
        operations_[1].atom != DW_OP_plus_uconst)
      return std::nullopt;
    const uint64_t below = -operations_[1].number;
    if (below == 0 || below % 8 != 0 || below / 8 > UINT16_MAX) return std::nullopt;
    return static_cast<uint16_t>(below / 8);
  }

 private:
  std::array<Dwarf_Op, 3> buffer_{};
  Dwarf_Op* operations_ = nullptr;
  size_t count_ = 0;
  bool failed_ = false;
};

std::optional<FrameRule> compact_rule(Dwarf_Frame* row, std::span<const Dwarf_Op> base,
                                      const SavedAt& return_address, Convention convention) {
  if (base.size() != 1 || base[0].atom != DW_OP_bregx || base[0].number >= 32) return std::nullopt;
  const auto offset = static_cast<int64_t>(base[0].number2);
  if (!std::in_range<int32_t>(offset)) return std::nullopt;
  if (return_address.is_stored() && !return_address.slot()) return std::nullopt;
  // libdw's own default for it is no slot, so a slot means that the function changes stacks.
  if (SavedAt(row, static_cast<int>(convention.stack_pointer)).slot()) return std::nullopt;

  FrameRule rule{.kind = FrameRule::kCompact,
                 .base_register = static_cast<uint8_t>(base[0].number),
                 .base_offset = static_cast<int32_t>(offset),
                 .return_slot = return_address.slot().value_or(0)};
  size_t count = 0;
  for (uint32_t left = convention.preserved; left != 0; left &= left - 1) {
    const int number = std::countr_zero(left);
    const SavedAt saved(row, number);
    if (!saved.is_stored()) continue;
    if (!saved.slot()) return std::nullopt;
    rule.saved |= uint32_t{1} << number;
    rule.slots[count++] = *saved.slot();
  }
  return rule;
}

/// `address` is that of one of the two instructions, or the byte before them if it is a caller's.
bool is_in_signal_return(const ElfImage& image, uint64_t address) {
  if (image.machine() != Machine::kAarch64) return false;
  if (address % 4 != 0) return returns_from_signal(image, address + 1);
  return returns_from_signal(image, address) || returns_from_signal(image, address - 4);
}

}  // namespace

FrameRule FrameRules::add(uint64_t address) {
  if (rules_.size() >= kMostRules || general_.size() >= kMostGeneralRules) {
    rules_.clear();
    general_.clear();
  }
  FrameRule rule = read_rule(address);
  rule.ends_call = follows_call(image_, address + 1);
  return rules_[address] = rule;
}

FrameRules::Row FrameRules::row_at(uint64_t address) {
  if (!std::exchange(sought_eh_frame_, true)) {
    // Without that section libdw reads the whole file, and libelf then leaks the other sections.
    if (image_.sections().empty() || image_.section(".eh_frame") != nullptr)
      eh_frame_.reset(dwarf_getcfi_elf(image_.elf()));
    if (image_.was_rewritten()) eh_frame_.reset();
  }
  Dwarf_Frame* row = nullptr;
  if (dwarf_cfi_addrframe(eh_frame_.get(), address, &row) == 0) return Row(row);
  if (!std::exchange(sought_debug_frame_, true)) {
    const uint64_t bytes = image_.dwarf_bytes(kPartsForFrames);
    if (bytes > 0 && bytes <= kMostDebugFrameBytes)
      debug_frame_ = image_.read_dwarf(kPartsForFrames);
  }
  Dwarf_CFI* tables = dwarf_getcfi(debug_frame_.dwarf.get());
  return Row(dwarf_cfi_addrframe(tables, address, &row) == 0 ? row : nullptr);
}

FrameRule FrameRules::read_rule(uint64_t address) {
  if (is_in_signal_return(image_, address))
    return {.kind = FrameRule::kSignalReturn, .is_signal_frame = true};
  const Row row = row_at(address);
  if (!row) return {};
  bool is_signal_frame = false;
  const SavedAt return_address(row.get(),
                               dwarf_frame_info(row.get(), nullptr, nullptr, &is_signal_frame));
  if (return_address.failed()) return {};
  if (return_address.is_undefined()) return {.kind = FrameRule::kOutermost};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(row.get(), &operations, &count) != 0 || count == 0) return {};
  if (!is_signal_frame) {
    const auto rule =
        compact_rule(row.get(), {operations, count}, return_address, convention_of(machine()));
    if (rule) return *rule;
  }
  GeneralRule& general = general_.emplace_back();
  general.base.assign(operations, operations + count);
  general.return_address = return_address.expression();
  for (size_t number = 0; number < general.registers.size(); ++number)
    general.registers[number] = SavedAt(row.get(), static_cast<int>(number)).expression();
  return {.kind = FrameRule::kGeneral,
          .is_signal_frame = is_signal_frame,
          .base_offset = static_cast<int32_t>(general_.size() - 1)};
}

}  // namespace weft::symbols
