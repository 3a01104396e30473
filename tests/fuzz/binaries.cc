// The programs and libraries that a recorded process maps: their names, lines and unwind tables.
#include <array>

#include "base/error.h"
#include "fuzz/targets.h"
#include "symbols/elf_image.h"
#include "symbols/unwind.h"

namespace weft::fuzz {
namespace {

constexpr uint64_t kLoadAddress = 0x10000;
constexpr uint64_t kStackPointer = 0x7000'0000;
constexpr size_t kMostFunctions = 16;

/// Names the middle of each function, and returns where those would be in a process.
std::vector<uint64_t> locate_functions(symbols::ElfFile& elf) {
  std::vector<uint64_t> places;
  const auto functions = elf.functions();
  for (const auto& function : functions.first(std::min(functions.size(), kMostFunctions))) {
    const uint64_t middle = function.address + function.size / 2;
    elf.locate(middle);
    if (const auto offset = elf.file_offset_of(middle)) places.push_back(kLoadAddress + *offset);
  }
  return places;
}

void read_binary(std::string_view input) {
  const std::string path = write_file(scratch_folder() / "binary", input);
  const auto elf = symbols::ElfFile::open(path);
  if (!elf) throw Error("not in ELF");
  const std::vector<uint64_t> places = locate_functions(*elf);
  if (places.empty()) throw Error("no functions");

  symbols::Binaries binaries;
  symbols::AddressSpace space(binaries, 0);
  space.map({.begin = kLoadAddress,
             .end = kLoadAddress + input.size(),
             .path = path,
             .device = elf->image().status().st_dev,
             .inode = elf->image().status().st_ino});

  // Every word is a return address, so that a wrong rule leads on to another frame.
  std::array<uint64_t, 64> stack{};
  for (size_t i = 0; i < stack.size(); ++i) stack[i] = places[i % places.size()];
  symbols::CallStack callers;
  for (const uint64_t place : places) {
    symbols::unwind(space, symbols::Registers::from_pc_and_sp(place, kStackPointer),
                    std::as_bytes(std::span(stack)), callers);
  }
}

std::vector<std::string> binary_seeds() { return {content_of(SAMPLE_BINARY)}; }

}  // namespace

std::vector<Target> binary_targets() {
  return {{.name = "binary", .run = read_binary, .own_seeds = binary_seeds}};
}

}  // namespace weft::fuzz
