#include "capture/probes/probe_sites.h"

#include <algorithm>
#include <set>

#include "capture/probes/call_tracker.h"
#include "capture/probes/function_code.h"
#include "symbols/elf_image.h"
#include "symbols/frame_rules.h"
#include "symbols/machines.h"

namespace weft::probes {
namespace {

using symbols::ElfFile;
using symbols::FrameRule;

constexpr size_t kMostParts = 8;
/// Of a function whose size is not known, enough for its first instruction.
constexpr uint64_t kLongestInstruction = 16;

/// Whether the stack holds more than the return address there. False if that is not known.
bool has_stack_frame(ElfFile& file, uint64_t address) {
  const symbols::Machine machine = file.image().machine();
  const FrameRule rule = file.frame_rules().at(address);
  return rule.kind == FrameRule::kCompact &&
         (rule.base_register != convention_of(machine).stack_pointer ||
          rule.base_offset != (machine == symbols::Machine::kX86_64 ? 8 : 0));
}

/// Whether a jump to `target` stays in the function: the compiler moves unlikely code away.
bool is_moved_part(ElfFile& file, uint64_t target) {
  const symbols::Function* named = file.function_at(target);
  if (named != nullptr && named->symbol.ends_with("@plt")) return false;
  return has_stack_frame(file, target) ||
         (named != nullptr && named->symbol.find(".cold") != std::string_view::npos);
}

/// The first instruction that may be probed, if those before it leave the stack alone.
const Instruction* entry_of(const FunctionCode& code, uint64_t address) {
  const Instruction* entry = code.at(address);
  while (entry != nullptr && (entry->kind == Instruction::kLandingPad ||
                              (entry->kind == Instruction::kPlain && !entry->is_probeable))) {
    entry = code.at(entry->end());
  }
  return entry != nullptr && entry->is_probeable ? entry : nullptr;
}

class BodyReader {
 public:
  BodyReader(ElfFile& file, ProbeSites& sites) : file_(file), sites_(sites) {}

  void read(uint64_t address) {
    const std::optional<Extent> extent = extent_around(file_, address);
    parts_ = {{address, extent ? extent->end : address + kLongestInstruction}};
    const FunctionCode code = read_code(file_, parts_.front());
    const Instruction* entry = entry_of(code, address);
    if (entry == nullptr) return;
    entry_ = entry->address;
    sites_.roles[entry_] |= kEntry;
    sites_.has_entry = true;
    if (!extent) {
      sites_.needs_return_places = true;
      return;
    }
    add_exits(code);
    for (size_t part = 1; part < parts_.size(); ++part) add_exits(read_code(file_, parts_[part]));
  }

 private:
  void add_exits(const FunctionCode& code) {
    if (!code.is_whole) sites_.needs_return_places = true;
    for (const Instruction& instruction : code.instructions) {
      switch (instruction.kind) {
        case Instruction::kReturn: add(instruction, kExit); break;
        case Instruction::kJump:
        case Instruction::kBranch: follow(instruction); break;
        case Instruction::kPointerJump:
          if (!has_stack_frame(file_, instruction.address)) add(instruction, kTailCall);
          break;
        default: break;
      }
    }
  }

  void follow(const Instruction& jump) {
    if (jump.target >= parts_.front().begin && jump.target <= entry_)
      sites_.roles[entry_] |= kLoopHead;
    if (std::ranges::any_of(parts_, [&](Extent part) { return part.holds(jump.target); })) return;
    if (!is_moved_part(file_, jump.target)) return add(jump, kTailCall);
    const std::optional<Extent> part = extent_around(file_, jump.target);
    if (part && parts_.size() < kMostParts) {
      parts_.push_back(*part);
    } else {
      sites_.needs_return_places = true;
    }
  }

  void add(const Instruction& exit, Role role) {
    if (exit.is_probeable) sites_.roles[exit.address] |= role;
    if (!exit.is_probeable || role == kTailCall) sites_.needs_return_places = true;
  }

  ElfFile& file_;
  ProbeSites& sites_;
  std::vector<Extent> parts_;
  uint64_t entry_ = 0;
};

/// The functions whose addresses a resolver computes.
std::set<uint64_t> choices_of(ElfFile& file, const symbols::Function& resolver) {
  std::set<uint64_t> choices;
  const FunctionCode code = read_code(file, {resolver.address, resolver.address + resolver.size});
  for (const Instruction& instruction : code.instructions) {
    if (instruction.kind != Instruction::kPlain || instruction.target == 0) continue;
    const std::optional<Extent> extent = extent_around(file, instruction.target);
    if (extent && extent->begin == instruction.target) choices.insert(extent->begin);
  }
  return choices;
}

void for_each_apparent_transfer(ElfFile& file, const auto& visit) {
  constexpr uint64_t kMostSearchedBytes = 64 << 20;
  const symbols::Section* text = file.image().section(".text");
  if (text == nullptr) return;
  const uint64_t start = text->header.sh_addr;
  std::vector<std::byte> code(
      static_cast<size_t>(std::min(text->header.sh_size, kMostSearchedBytes)));
  if (!file.image().read(start, code)) return;
  const symbols::Machine machine = file.image().machine();
  for (size_t at = 0; at < code.size(); ++at) {
    const Instruction transfer =
        apparent_transfer(machine, std::span(code).subspan(at), start + at);
    if (transfer.size != 0) visit(transfer);
  }
}

void add_stubs(ElfFile& file, std::span<const CallTarget> targets,
               std::multimap<uint64_t, size_t>& addresses) {
  for (const symbols::Section& section : file.image().sections()) {
    if (!section.name.starts_with(".plt")) continue;
    for (uint64_t offset = 0; offset < std::min<uint64_t>(section.header.sh_size, 1 << 20);
         offset += 4) {
      const symbols::Function* stub = file.function_at(section.header.sh_addr + offset);
      if (stub == nullptr || stub->address != section.header.sh_addr + offset) continue;
      for (size_t index = 0; index < targets.size(); ++index) {
        if (targets[index].symbols.contains(stub->symbol.substr(0, stub->symbol.find('@'))))
          addresses.emplace(stub->address, index);
      }
    }
  }
}

}  // namespace

void add_sites(ElfFile& file, const symbols::Function& function, ProbeSites& sites) {
  for (const uint64_t address :
       function.indirect ? choices_of(file, function) : std::set{function.address}) {
    BodyReader(file, sites).read(address);
  }
}

bool is_return_place(ElfFile& file, uint64_t address) {
  const std::optional<Extent> extent = extent_around(file, address - 1);
  if (!extent) return false;
  const FunctionCode code = read_code(file, *extent);
  const Instruction* place = code.at(address);
  if (place == nullptr || place == code.instructions.data() || !place->is_probeable) return false;
  const Instruction& before = *(place - 1);
  return before.kind == Instruction::kCall && before.end() == address;
}

std::vector<std::vector<uint64_t>> find_callers(ElfFile& file,
                                                std::span<const CallTarget> targets) {
  // The positions of the targets that each address leads to.
  std::multimap<uint64_t, size_t> direct;
  for (size_t index = 0; index < targets.size(); ++index) {
    for (const uint64_t address : targets[index].addresses) direct.emplace(address, index);
  }
  add_stubs(file, targets, direct);
  std::vector<std::vector<uint64_t>> places(targets.size());
  if (direct.empty()) return places;

  std::multimap<uint64_t, size_t> by_jump;
  const auto note = [&](const std::multimap<uint64_t, size_t>& known, const Instruction& transfer) {
    for (auto [entry, end] = known.equal_range(transfer.target); entry != end; ++entry) {
      if (transfer.kind == Instruction::kCall) {
        places[entry->second].push_back(transfer.end());
      } else if (const auto jumper = extent_around(file, transfer.address);
                 jumper && &known == &direct && !jumper->holds(transfer.target) &&
                 read_code(file, *jumper).at(transfer.address) != nullptr) {
        by_jump.emplace(jumper->begin, entry->second);
      }
    }
  };
  for_each_apparent_transfer(file, [&](const Instruction& transfer) { note(direct, transfer); });
  if (!by_jump.empty())
    for_each_apparent_transfer(file, [&](const Instruction& transfer) { note(by_jump, transfer); });
  return places;
}

}  // namespace weft::probes
