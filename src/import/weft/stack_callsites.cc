#include "import/weft/stack_callsites.h"

#include <algorithm>

namespace weft {
namespace {

/// With inlined calls. It bounds the rows that one record can make.
constexpr size_t kMostCallsitesOfStack = 1024;

}  // namespace

StackCallsites::Found StackCallsites::find(const StackNames& names,
                                           std::span<const uint32_t> places) {
  path_.clear();
  size_t depth = 0;
  for (const uint32_t number : places) {
    const auto place = names.places.find(number);
    if (place == names.places.end()) {
      builder_.count("name_missing");
      break;
    }
    depth += std::max<size_t>(place->second.levels.size(), 1);
    if (depth > kMostCallsitesOfStack) break;
    path_.push_back(&place->second);
  }

  CallsiteId callsite;
  for (size_t index = path_.size(); index-- > 0;) {
    const Step step{callsite ? callsite.index() + 1 : 0, reinterpret_cast<uintptr_t>(path_[index])};
    CallsiteId& known = steps_[step];
    if (!known) known = add_place(names, *path_[index], callsite);
    callsite = known;
  }
  return {callsite, path_.size() < places.size()};
}

CallsiteId StackCallsites::add_place(const StackNames& names, const StackNames::Place& place,
                                     CallsiteId caller) {
  Callsite row{.parent_id = caller, .binary_id = binary_of(names, place.binary)};
  const bool is_kernel = row.binary_id && builder_[row.binary_id].is_kernel;
  if (!is_kernel && !names.source_files.contains(place.binary))
    row.address = static_cast<int64_t>(place.address & INT64_MAX);
  if (place.levels.empty()) return add(row);
  for (const format::PlaceLevel& level : place.levels) {
    row.function = text_of(names, level.function);
    row.file = text_of(names, level.file);
    const auto line = static_cast<uint32_t>(level.line);
    row.line = line != 0 ? int64_t{line} : MaybeInt();
    row.parent_id = add(row);
    row.inlined = true;
  }
  return row.parent_id;
}

CallsiteId StackCallsites::add(const Callsite& row) {
  CallsiteId& id = rows_[{static_cast<uint64_t>(row.address.value_or(row.line.value_or(0))),
                          row.parent_id, row.binary_id, row.function, row.inlined}];
  if (!id) id = builder_.add(row);
  return id;
}

BinaryId StackCallsites::binary_of(const StackNames& names, uint32_t number) {
  const auto named = names.binaries.find(number);
  if (named == names.binaries.end()) {
    if (number != 0) builder_.count("name_missing");
    return {};
  }
  const Binary& row = named->second;
  BinaryId& id = binaries_[{row.path, row.build_id, row.is_kernel}];
  if (!id) id = builder_.add(row);
  return id;
}

StringId StackCallsites::text_of(const StackNames& names, uint32_t number) {
  const auto named = names.texts.find(number);
  if (named != names.texts.end()) return named->second;
  if (number != 0) builder_.count("name_missing");
  return {};
}

}  // namespace weft
