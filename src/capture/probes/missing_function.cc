#include "capture/probes/missing_function.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <array>
#include <map>

#include "base/spelling.h"
#include "capture/probes/program_files.h"
#include "symbols/elf_image.h"

namespace weft::probes {
namespace {

constexpr uint64_t kMostDwarfBytes = 256 * kMiB;

bool has_inlined(const symbols::ElfImage& image, const std::string& last_name) {
  constexpr std::array<std::string_view, 4> kParts = {"info", "abbrev", "str", "str_offsets"};
  if (image.section(".debug_info") == nullptr || image.dwarf_bytes(kParts) > kMostDwarfBytes)
    return false;
  const symbols::DwarfSections sections = image.read_dwarf(kParts);
  const auto stop_at_it = [](Dwarf_Die* function, void* wanted) -> int {
    const char* name = dwarf_diename(function);
    const bool is_it = name != nullptr && dwarf_hasattr(function, DW_AT_inline) != 0 &&
                       last_name_of(name) == *static_cast<std::string*>(wanted);
    return is_it ? DWARF_CB_ABORT : DWARF_CB_OK;
  };
  std::string wanted = last_name;
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(sections.dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    if (dwarf_getfuncs(&die, stop_at_it, &wanted, 0) > 0) return true;
  }
  return false;
}

/// Full names, by their last parts.
using FunctionNames = std::map<std::string, std::string>;

/// In a library, of whose many functions one is near to any name, a longer or shorter form does not
/// count.
void add_near_names(symbols::Binary& file, const FunctionPattern& pattern, FunctionNames& names) {
  const std::string wanted = last_name_of(pattern.name());
  for (const symbols::Function& function : file.elf->functions()) {
    if (!is_program(file) && function.symbol.starts_with("_Z") &&
        function.symbol.find(wanted.substr(0, 2)) == std::string_view::npos) {
      continue;
    }
    const std::string name = symbols::function_name(function.symbol);
    const std::string last = last_name_of(name);
    if (is_program(file) || (last.size() + 2 >= wanted.size() && last.size() <= wanted.size() + 2))
      names.try_emplace(last, last == wanted ? name + parameters_of(function.symbol) : name);
  }
}

std::optional<std::string> nearest_function(const FunctionPattern& pattern,
                                            const FunctionNames& names) {
  std::vector<std::string> last_names;
  last_names.reserve(names.size());
  for (const auto& [last, full] : names) last_names.push_back(last);
  std::string wanted = last_name_of(pattern.name());
  std::erase(wanted, '*');
  const auto nearest = nearest_name(wanted, last_names);
  return nearest ? std::optional(names.at(*nearest)) : std::nullopt;
}

/// The last is the real one, after any launchers; but the system's own tools are all stripped.
bool is_likelier_program(const symbols::Binary& file, const std::string& than) {
  return is_program(file) &&
         (than.empty() || than.starts_with("/usr/bin/") || !file.path.starts_with("/usr/bin/"));
}

bool lacks_symbols(const symbols::Binary& file) {
  return file.elf->image().section(".symtab") == nullptr;
}

std::string advice_on_stripped(const std::string& program) {
  return fmt::format("{} is stripped: use a build with symbols, or install its debug package",
                     base_name_of(program));
}

}  // namespace

std::string explain_uncalled(const std::string& text, const std::set<std::string>& probed,
                             std::span<const std::string> paths) {
  CodeFile program;
  for (const std::string& path : paths) {
    const CodeFile file = open_code_file(path);
    if (file && is_likelier_program(*file, program ? program->path : "")) program = file;
  }
  std::set<std::string> names;
  for (const std::string& path : probed) names.insert(base_name_of(path));
  const bool may_hide_it = program && lacks_symbols(*program) && !probed.contains(program->path);
  return fmt::format("{} in {} was never called; {}", text, fmt::join(names, " and "),
                     may_hide_it
                         ? "if you meant the program's own, " + advice_on_stripped(program->path)
                         : "if the compiler has inlined its calls, probe its caller");
}

MissingFunction explain_missing(const std::string& text, const FunctionPattern& pattern,
                                std::span<const std::string> paths) {
  FunctionNames of_programs;
  FunctionNames of_libraries;
  std::string program;
  bool is_stripped = false;
  bool has_file = false;
  for (const std::string& path : paths) {
    const CodeFile file = pattern.allows_file(path) ? open_code_file(path) : nullptr;
    if (!file) continue;
    has_file = true;
    if (has_inlined(file->elf->image(), last_name_of(pattern.name()))) {
      return {
          fmt::format("{} is only inlined in {}, so it has no calls to probe; probe its caller, "
                      "or mark it __attribute__((noinline))",
                      text, base_name_of(path)),
          true};
    }
    add_near_names(*file, pattern, is_program(*file) ? of_programs : of_libraries);
    if (is_likelier_program(*file, program)) {
      program = path;
      is_stripped = lacks_symbols(*file);
    }
  }
  if (!has_file && !paths.empty())
    return {fmt::format("no function {}: no such file is loaded; ldd lists a program's libraries",
                        text)};

  auto nearest = nearest_function(pattern, of_programs);
  if (!nearest) nearest = nearest_function(pattern, of_libraries);
  std::string line = fmt::format("no function {}", text);
  if (!program.empty()) line += fmt::format(" in {} or its libraries", base_name_of(program));
  if (nearest) line += fmt::format("; did you mean {}?", *nearest);
  if (is_stripped && !(nearest && program.starts_with("/usr/bin/"))) {
    line += (nearest ? " " : "; ") + advice_on_stripped(program);
  } else if (!nearest) {
    line += "; nm -C lists a file's functions, and one that is always inlined is not among them";
  }
  return {line, nearest.has_value()};
}

}  // namespace weft::probes
