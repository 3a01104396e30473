// How to get from each address of a file to its caller's registers, by .eh_frame or .debug_frame.
// A rule counts from the frame's base, which DWARF calls the CFA: the caller's stack pointer.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/hash_map.h"
#include "symbols/elf_image.h"

namespace weft::symbols {

using Expression = std::vector<Dwarf_Op>;

/// For what the compact form cannot say: signal frames, stubs, and realigned stacks.
struct GeneralRule {
  Expression base;
  /// Each gives a location. It is empty if the register keeps its value, or if that is lost.
  Expression return_address;
  std::array<Expression, 32> registers;
};

struct FrameRule {
  enum Kind : uint8_t {
    kNone,          // the tables do not cover the address
    kOutermost,     // a thread begins here
    kCompact,       // the fields below say it all
    kGeneral,       // FrameRules::general has it
    kSignalReturn,  // aarch64's; the kernel has left all registers on the stack
  };

  Kind kind = kNone;
  /// The "caller" was interrupted by a signal.
  bool is_signal_frame = false;
  /// The address is the last byte of a call.
  bool ends_call = false;
  uint8_t base_register = 0;
  /// Added to that register; for kGeneral, which of the general rules.
  int32_t base_offset = 0;
  /// A bit for each preserved register that is on the stack.
  uint32_t saved = 0;
  // Slots count words down from the base.
  /// 0 if the address is still in the link register.
  uint16_t return_slot = 0;
  /// One for each bit of `saved`, lowest first.
  std::array<uint16_t, 11> slots{};
};

class FrameRules {
 public:
  explicit FrameRules(const ElfImage& image) : image_(image) {}

  Machine machine() const { return image_.machine(); }
  FrameRule at(uint64_t address) {
    const auto found = rules_.find(address);
    return found != rules_.end() ? found->second : add(address);
  }
  /// Valid until the next `at`.
  const GeneralRule& general(const FrameRule& rule) const {
    return general_[static_cast<size_t>(rule.base_offset)];
  }

 private:
  using Row = std::unique_ptr<Dwarf_Frame, Releaser<free>>;

  FrameRule add(uint64_t address);
  FrameRule read_rule(uint64_t address);
  Row row_at(uint64_t address);

  const ElfImage& image_;
  bool sought_eh_frame_ = false;
  bool sought_debug_frame_ = false;
  std::unique_ptr<Dwarf_CFI, Releaser<dwarf_cfi_end>> eh_frame_;
  DwarfSections debug_frame_;
  HashMap<uint64_t, FrameRule> rules_;
  std::vector<GeneralRule> general_;
};

}  // namespace weft::symbols
