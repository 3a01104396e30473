#include "import/stacks/callsite_tree.h"

#include <map>
#include <string_view>
#include <tuple>

#include "trace/query/callsites.h"
#include "trace/reorder.h"

namespace weft {

CallsiteId CallsiteTree::add(const Callsite& callsite) {
  CallsiteId& id = ids_[{callsite.parent_id.index(), callsite.binary_id.index(), *callsite.address,
                         callsite.function.index(), callsite.file.index(), *callsite.line,
                         callsite.inlined ? 1 : 0}];
  if (!id) id = rows_.add(callsite);
  return id;
}

std::vector<CallsiteId> CallsiteTree::add_all(const Table<Callsite>& others,
                                              const PlaceNames& names) {
  std::vector<CallsiteId> new_ids;
  new_ids.reserve(others.size());
  for (Callsite row : others.rows()) {
    const Callsite parent = row.parent_id ? others[row.parent_id] : Callsite();
    CallsiteId id = row.parent_id ? new_ids[row.parent_id.index()] : CallsiteId();
    const auto named = names.find(CodePlace(row.binary_id, *row.address));
    if (named == names.end()) {
      row.parent_id = id;
      id = add(row);
    } else if (!row.inlined || parent.binary_id != row.binary_id || parent.address != row.address) {
      // The old inlined calls then end where the new ones do.
      for (const Callsite& call : named->second) {
        id = add({id, row.binary_id, row.address, call.function, call.file, call.line,
                  &call != &named->second.front()});
      }
    }
    new_ids.push_back(id);
  }
  return new_ids;
}

void rename_callsites(Trace& trace, const PlaceNames& names) {
  CallsiteTree tree;
  const std::vector<CallsiteId> new_ids = tree.add_all(trace.callsites, names);
  trace.callsites = std::move(tree.rows());
  for (CallsiteId& id : trace.stack_samples.column<&StackSample::callsite_id>()) {
    if (id) id = new_ids[id.index()];
  }
}

void unite_binaries(Trace& trace) {
  // With a build id, it may have been in another folder each time.
  std::map<std::tuple<StringId, std::string_view, bool>, BinaryId> known;
  std::vector<BinaryId> firsts;
  firsts.reserve(trace.binaries.size());
  for (const BinaryId id : trace.binaries.ids()) {
    const Binary binary = trace.binaries[id];
    const std::string_view name =
        binary.build_id ? file_name_of(trace, id) : trace.strings[binary.path];
    firsts.push_back(
        known.try_emplace({binary.build_id, name, binary.is_kernel}, id).first->second);
  }
  if (known.size() == firsts.size()) return;
  for (BinaryId& id : trace.callsites.column<&Callsite::binary_id>()) {
    if (id) id = firsts[id.index()];
  }
  filter_ids(trace, trace.binaries, [&](BinaryId id) { return firsts[id.index()] == id; });
  rename_callsites(trace, {});
}

}  // namespace weft
