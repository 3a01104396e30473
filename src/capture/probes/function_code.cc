#include "capture/probes/function_code.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "symbols/elf_image.h"
#include "symbols/frame_rules.h"

namespace weft::probes {
namespace {

constexpr uint64_t kLargestFunction = 4 << 20;

/// Zeros unless the file has it.
template <typename Value>
Value value_at(const symbols::ElfImage& image, uint64_t address) {
  Value value{};
  return image.read(address, std::as_writable_bytes(std::span(&value, 1))) ? value : Value{};
}

/// .eh_frame_hdr has a sorted table of where functions begin, and of their entries in .eh_frame.
/// This reads the one encoding that linkers use for it: distances of 32 bits.
std::optional<Extent> unwinding_extent(const symbols::ElfImage& image, uint64_t address) {
  using Pair = std::array<int32_t, 2>;
  constexpr uint32_t kUsualEncodings = 0x3b031b01;
  const symbols::Section* section = image.section(".eh_frame_hdr");
  const uint64_t header = section != nullptr ? section->header.sh_addr : 0;
  if (value_at<uint32_t>(image, header) != kUsualEncodings) return std::nullopt;
  const auto row = [&](uint32_t index) {
    return value_at<Pair>(image, header + 12 + uint64_t{index} * sizeof(Pair));
  };
  const auto indexes = std::views::iota(0U, value_at<uint32_t>(image, header + 8));
  const auto after = std::ranges::partition_point(
      indexes, [&](uint32_t index) { return header + row(index)[0] <= address; });
  if (after == indexes.begin()) return std::nullopt;

  const Pair found = row(*(after - 1));
  const uint64_t begin = header + found[0];
  // The entry has its length and its CIE, and then the function's begin and size.
  const uint64_t field = header + found[1] + 8;
  const auto [distance, size] = value_at<Pair>(image, field);
  if (field + distance != begin || size <= 0) return std::nullopt;
  return Extent{begin, begin + size};
}

bool jumps_directly(const Instruction& instruction) {
  return instruction.kind == Instruction::kJump || instruction.kind == Instruction::kBranch;
}

bool falls_through(const Instruction& instruction) {
  return instruction.kind <= Instruction::kCall || instruction.kind == Instruction::kBranch;
}

/// A switch's cases and the handlers of exceptions are reached by no direct jump.
bool leads_elsewhere(const Instruction& instruction) {
  return instruction.kind == Instruction::kCall || instruction.kind == Instruction::kTableJump ||
         instruction.kind == Instruction::kPointerJump;
}

/// What can be reached from the first instruction, without a table.
FunctionCode reachable_part(const FunctionCode& code, Extent extent) {
  FunctionCode part{.is_whole = true};
  std::vector<bool> seen(code.instructions.size());
  for (std::vector pending{extent.begin}; !pending.empty();) {
    const uint64_t address = pending.back();
    pending.pop_back();
    if (!extent.holds(address)) continue;
    const Instruction* instruction = code.at(address);
    if (instruction == nullptr || leads_elsewhere(*instruction)) part.is_whole = false;
    if (instruction == nullptr) continue;
    const auto index = static_cast<size_t>(instruction - code.instructions.data());
    if (seen[index]) continue;
    seen[index] = true;
    part.instructions.push_back(*instruction);
    if (jumps_directly(*instruction)) pending.push_back(instruction->target);
    if (falls_through(*instruction)) pending.push_back(instruction->end());
  }
  std::ranges::sort(part.instructions, {}, &Instruction::address);
  return part;
}

}  // namespace

std::optional<Extent> extent_around(symbols::ElfFile& file, uint64_t address) {
  const symbols::Function* function = file.function_at(address);
  const auto extent = function != nullptr
                          ? Extent{function->address, function->address + function->size}
                          : unwinding_extent(file.image(), address);
  return extent && extent->holds(address) ? extent : std::nullopt;
}

const Instruction* FunctionCode::at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
  return found != instructions.end() && found->address == address ? &*found : nullptr;
}

/// Assembly may have data among its code, which decodes to nonsense. So what no jump leads to is
/// believed only in a function that looks compiled, and decodes without a flaw.
FunctionCode keep_sure_code(std::vector<Instruction> decoded, Extent extent, bool has_tables) {
  FunctionCode code{std::move(decoded), true};
  const auto misses_a_start = [&](const Instruction& instruction) {
    return jumps_directly(instruction) && extent.holds(instruction.target) &&
           code.at(instruction.target) == nullptr;
  };
  const bool is_flawless = !code.instructions.empty() &&
                           code.instructions.back().end() == extent.end &&
                           std::ranges::none_of(code.instructions, misses_a_start);
  FunctionCode reachable = reachable_part(code, extent);
  return is_flawless && has_tables && !reachable.is_whole ? code : reachable;
}

FunctionCode read_code(symbols::ElfFile& file, Extent extent) {
  std::vector<std::byte> bytes(
      static_cast<size_t>(std::min(extent.end - extent.begin, kLargestFunction)));
  if (!file.image().read(extent.begin, bytes)) return {};
  return keep_sure_code(decode(file.image().machine(), bytes, extent.begin), extent,
                        file.frame_rules().at(extent.begin).kind != symbols::FrameRule::kNone);
}

}  // namespace weft::probes
