#include "import/tiovx/name_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/byte_cursor.h"
#include "base/text.h"

namespace weft::tiovx {
namespace {

struct Entry {
  enum class State : uint8_t { kUsed, kUnused, kDamaged };

  State state{};
  Key key;
  std::string_view name;
};

/// Bytes 10 to 15, and those after the name's NUL, hold leftovers.
Entry entry_at(std::string_view table, size_t position) {
  constexpr uint16_t kUnusedClass = 0xffff;
  constexpr size_t kNameOffset = 16;
  const std::string_view bytes = table.substr(position * kNameEntryBytes, kNameEntryBytes);
  ByteCursor cursor(std::as_bytes(std::span(bytes)));
  const auto id = cursor.read<uint64_t>();
  const auto type = cursor.read<uint16_t>();
  const size_t end = bytes.find('\0', kNameOffset);
  if (end == std::string_view::npos) return {Entry::State::kDamaged};
  const std::string_view name = bytes.substr(kNameOffset, end - kNameOffset);

  if (type == kUnusedClass && name == "INVALID") return {Entry::State::kUnused};
  if (type > static_cast<uint16_t>(Class::kKernelEvent) || (id == 0 && name.empty())) {
    return {Entry::State::kDamaged};
  }
  return {Entry::State::kUsed, {static_cast<Class>(type), id}, name};
}

size_t count_entries(std::string_view bytes) {
  return std::min(bytes.size(), kNameTableBytes) / kNameEntryBytes;
}

/// TIOVX refuses a name that the table has already.
bool is_full_of_distinct_names(std::string_view bytes) {
  std::set<std::string_view> names;
  for (size_t i = 0; i < count_entries(bytes); ++i) names.insert(entry_at(bytes, i).name);
  return names.size() == kNameTableBytes / kNameEntryBytes;
}

}  // namespace

bool begins_with_name_table(std::string_view bytes, size_t damaged_entries_allowed) {
  size_t damaged = 0;
  size_t unused = 0;
  for (size_t i = 0; i < count_entries(bytes); ++i) {
    const Entry::State state = entry_at(bytes, i).state;
    if (state == Entry::State::kUnused) ++unused;
    if (state == Entry::State::kDamaged && ++damaged > damaged_entries_allowed) return false;
  }
  return unused > 0 || is_full_of_distinct_names(bytes);
}

Names read_name_table(std::string_view bytes, const Place& place, Faults& faults) {
  Names names;
  std::vector<Name*> nodes_without_graph;
  for (size_t i = 0; i < count_entries(bytes); ++i) {
    const Entry entry = entry_at(bytes, i);
    const Place here{place.file, place.offset + i * kNameEntryBytes};
    if (entry.state == Entry::State::kDamaged) faults.note("tiovx_name_damaged", here);
    if (entry.name.empty()) continue;
    if (!is_utf8(entry.name)) faults.note("invalid_utf8_replaced", here);

    Name& name = names[entry.key] = {to_utf8(entry.name)};
    if (entry.key.type == Class::kNode) nodes_without_graph.push_back(&name);
    if (entry.key.type == Class::kGraph) {
      for (Name* node : nodes_without_graph) node->listed_graph = entry.key.id;
      nodes_without_graph.clear();
    }
  }
  return names;
}

std::string name_of(const Key& key, const Names& names) {
  if (const auto listed = names.find(key); listed != names.end()) return listed->second.text;
  constexpr const char* kNouns[] = {"node", "graph", "target", "event"};
  return fmt::format("{} {:#x}", kNouns[static_cast<size_t>(key.type)], key.id);
}

}  // namespace weft::tiovx
