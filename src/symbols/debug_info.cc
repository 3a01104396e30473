#include "symbols/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <functional>

namespace weft::symbols {
namespace {

constexpr std::array<std::string_view, 9> kPartsForLines = {
    "info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists"};

/// A damaged file may nest entries, or refer from one to the next, without end.
constexpr int kDeepestEntry = 256;

/// Calls `visit` with each child, until it returns true.
bool any_child(Dwarf_Die& parent, const auto& visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    if (visit(child)) return true;
  }
  return false;
}

uint32_t number_in(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value);
  return static_cast<uint32_t>(value);
}

bool is_class(int tag) {
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/// The entry that stands in the function's namespace or class.
Dwarf_Die declaration_of(Dwarf_Die die) {
  for (int step = 0; step < kDeepestEntry; ++step) {
    Dwarf_Attribute link;
    if (dwarf_attr(&die, DW_AT_abstract_origin, &link) == nullptr &&
        dwarf_attr(&die, DW_AT_specification, &link) == nullptr)
      break;
    Dwarf_Die next;
    if (dwarf_formref_die(&link, &next) == nullptr) break;
    die = next;
  }
  return die;
}

/// "nav::Planner::" for an entry in that class. Entries do not know their parents, but each lies
/// after its parent and before that parent's next sibling.
std::string scopes_around(Dwarf_Die& die) {
  std::string scopes;
  Dwarf_Die scope;
  if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr) return "";
  for (int depth = 0; depth < kDeepestEntry; ++depth) {
    std::optional<Dwarf_Die> holder;
    any_child(scope, [&](Dwarf_Die& child) {
      if (std::greater()(child.addr, die.addr)) return true;
      holder = child;
      return false;
    });
    if (!holder || holder->addr == die.addr) break;
    scope = *holder;
    if (const char* name = dwarf_diename(&scope)) {
      scopes.append(name).append("::");
    } else if (is_class(dwarf_tag(&scope))) {
      const char* member = dwarf_diename(&die);
      const bool is_lambda =
          member != nullptr && std::string_view(member).starts_with("operator()");
      scopes += is_lambda ? "{lambda}::" : "{unnamed type}::";
    }
  }
  return scopes;
}

/// The call that is inlined into `scope` at the address.
std::optional<Dwarf_Die> inlined_call(Dwarf_Die scope, uint64_t address, int depth = 0) {
  std::optional<Dwarf_Die> call;
  any_child(scope, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) call = child;
    if (tag == DW_TAG_lexical_block && depth < kDeepestEntry) {
      const bool has_range =
          dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0;
      if (!has_range || dwarf_haspc(&child, address) > 0)
        call = inlined_call(child, address, depth + 1);
    }
    return call.has_value();
  });
  return call;
}

/// GCC splits a function in two, and may inline one part into the other. That is no call.
bool is_part_of(Dwarf_Die& function, Dwarf_Die& call) {
  return declaration_of(function).addr == declaration_of(call).addr &&
         number_in(call, DW_AT_call_line) == number_in(call, DW_AT_decl_line);
}

void set_line(Location& location, const char* file, uint32_t line) {
  if (file != nullptr) location.file = file;
  location.line = file != nullptr ? line : 0;
}

void set_line_of_call(Location& caller, Dwarf_Die& call) {
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_hasattr(&call, DW_AT_call_file) == 0 ||
      dwarf_getsrcfiles(dwarf_diecu(&call, &unit, nullptr, nullptr), &files, nullptr) != 0)
    return;
  set_line(caller, dwarf_filesrc(files, number_in(call, DW_AT_call_file), nullptr, nullptr),
           number_in(call, DW_AT_call_line));
}

}  // namespace

uint64_t DebugInfo::bytes_in(const ElfImage& image) { return image.dwarf_bytes(kPartsForLines); }

DebugInfo::DebugInfo(const ElfImage& image, bool follow_links)
    : sections_(image.read_dwarf(kPartsForLines)), follow_links_(follow_links) {
  // Not by .debug_aranges, which clang does not write.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(sections_.dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) ==
         0) {
    if (die.addr != nullptr) add_ranges(die, units_);
  }
  std::ranges::sort(units_, {}, &Range::begin);
}

void DebugInfo::add_ranges(Dwarf_Die& die, Ranges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    // Linkers put the code that they discard at 0 or 1.
    if (begin > 1 && begin < end) ranges.push_back({begin, end, die});
  }
}

void DebugInfo::add_functions(Dwarf_Die& scope, int depth, Ranges& ranges) {
  any_child(scope, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      if (dwarf_hasattr(&child, DW_AT_declaration) != 0) return false;
      add_ranges(child, ranges);
    }
    const bool may_hold_functions = tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                                    tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
                                    is_class(tag);
    if (may_hold_functions && depth < kDeepestEntry) add_functions(child, depth + 1, ranges);
    return false;
  });
}

std::optional<Dwarf_Die> DebugInfo::find(const Ranges& ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::begin);
  if (after == ranges.begin() || address >= std::prev(after)->end) return std::nullopt;
  return std::prev(after)->die;
}

const DebugInfo::Ranges& DebugInfo::functions_of(Dwarf_Die& unit) {
  const auto [entry, is_new] = functions_.try_emplace(unit.addr);
  if (!is_new) return entry->second;
  Dwarf_Die split{};
  if (follow_links_)
    dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  add_functions(split.addr != nullptr ? split : unit, 0, entry->second);
  std::ranges::sort(entry->second, {}, &Range::begin);
  return entry->second;
}

std::string DebugInfo::name_of(Dwarf_Die& function) {
  Dwarf_Die declaration = declaration_of(function);
  const auto [entry, is_new] = names_.try_emplace(declaration.addr);
  if (!is_new) return entry->second;
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    Dwarf_Attribute attribute;
    const char* symbol = dwarf_formstring(dwarf_attr_integrate(&function, name, &attribute));
    // In C it is an internal alias, such as __GI_memcpy.
    if (symbol != nullptr && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R'))
      return entry->second = function_name(symbol);
  }
  if (const char* name = dwarf_diename(&function))
    entry->second = function_name(scopes_around(declaration) + name);
  return entry->second;
}

std::vector<Location> DebugInfo::locate(uint64_t address) {
  auto unit = find(units_, address);
  if (!unit) return {};
  std::vector<Location> locations(1);
  if (auto scope = find(functions_of(*unit), address)) {
    locations[0].function = name_of(*scope);
    for (int depth = 0; depth < kDeepestEntry; ++depth) {
      auto call = inlined_call(*scope, address);
      if (!call) break;
      if (!is_part_of(*scope, *call)) {
        set_line_of_call(locations.back(), *call);
        locations.push_back({.function = name_of(*call)});
      }
      scope = call;
    }
  }
  Dwarf_Line* line = dwarf_getsrc_die(&*unit, address);
  if (int number = 0; dwarf_lineno(line, &number) == 0)
    set_line(locations.back(), dwarf_linesrc(line, nullptr, nullptr),
             static_cast<uint32_t>(number));
  return locations;
}

}  // namespace weft::symbols
