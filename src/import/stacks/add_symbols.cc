#include "import/stacks/add_symbols.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

#include "base/text.h"
#include "import/stacks/binary_files.h"
#include "import/stacks/callsite_tree.h"
#include "symbols/elf_file.h"
#include "trace/query/callsites.h"
#include "trace/reorder.h"
#include "trace/repairs.h"

namespace weft {
namespace {

/// How much is known of an address.
enum class Detail : uint8_t { kNothing, kName, kLine };

Detail detail_of(const Callsite& callsite) {
  if (!callsite.function) return Detail::kNothing;
  return callsite.line ? Detail::kLine : Detail::kName;
}

/// A binary of the trace, while its files are sought. There may be several, such as a stripped copy
/// and a debug file.
struct SoughtBinary {
  BinaryId id;
  std::map<int64_t, Detail> addresses;
  bool was_found = false;
  bool has_gained = false;
  /// The first file that has its name, and not its build id.
  std::string namesake;
  std::string namesake_build_id;

  bool lacks(Detail wanted) const {
    return std::ranges::any_of(addresses, [&](const auto& known) { return known.second < wanted; });
  }
  bool has_only_wrong_file() const {
    return !namesake.empty() && !has_gained && (!was_found || lacks(Detail::kName));
  }
};

/// What came of one folder.
struct FolderYield {
  std::string folder;
  std::vector<const SoughtBinary*> matches;
  std::vector<const SoughtBinary*> namesakes;
  bool has_names = false;
};

class SymbolSearch {
 public:
  explicit SymbolSearch(Trace& trace) : trace_(trace), binaries_(trace.binaries.size()) {
    for (const Callsite callsite : trace.callsites.rows()) {
      if (!callsite.binary_id || !callsite.address) continue;
      Detail& known = binaries_[callsite.binary_id.index()].addresses[*callsite.address];
      known = std::max(known, detail_of(callsite));
    }
    for (const BinaryId id : trace.binaries.ids()) {
      SoughtBinary& binary = binaries_[id.index()];
      binary.id = id;
      if (binary.addresses.empty()) continue;
      by_name_.emplace(file_name_of(trace, id), &binary);
      if (!build_id_of(binary).empty()) by_build_id_.emplace(build_id_of(binary), &binary);
    }
  }

  void search(const std::string& folder) {
    FolderYield& yield = yields_.emplace_back(FolderYield{folder});
    for_each_binary_file(folder, [&](const std::filesystem::path& path) { read(path, yield); });
  }

  void finish() {
    if (!names_.empty()) rename_callsites(trace_, names_);
    report_mismatches();
    for (const FolderYield& yield : yields_) report(yield);
  }

 private:
  using Index = std::multimap<std::string, SoughtBinary*>;

  static auto find_all(const Index& index, const std::string& key) {
    const auto [first, last] = index.equal_range(key);
    return std::ranges::subrange(first, last);
  }

  std::string build_id_of(const SoughtBinary& binary) const {
    return to_lower(trace_.strings[trace_.binaries[binary.id].build_id]);
  }

  void read(const std::filesystem::path& path, FolderYield& yield) {
    const auto file = symbols::ElfFile::open(path);
    if (!file) return;
    for (const auto& [build_id, binary] : find_all(by_build_id_, file->build_id())) {
      binary->was_found = true;
      yield.matches.push_back(binary);
      yield.has_names |= take_names(*file, *binary);
    }
    const std::string name = path.extension() == ".debug" ? path.stem() : path.filename();
    for (const auto& [its_name, binary] : find_all(by_name_, name)) {
      if (!file->build_id().empty() && file->build_id() == build_id_of(*binary)) continue;
      yield.namesakes.push_back(binary);
      if (!binary->namesake.empty()) continue;
      binary->namesake = path;
      binary->namesake_build_id = file->build_id();
    }
  }

  /// Takes what tells more than is known. Returns whether the file names anything.
  bool take_names(symbols::ElfFile& file, SoughtBinary& binary) {
    bool has_names = false;
    for (auto& [address, known] : binary.addresses) {
      if (has_names && known == Detail::kLine) continue;
      std::vector<Callsite> calls = calls_at(file, address);
      Detail offered = Detail::kNothing;
      for (const Callsite& call : calls) offered = std::max(offered, detail_of(call));
      has_names |= offered != Detail::kNothing;
      if (offered <= known) continue;
      known = offered;
      binary.has_gained = true;
      names_[CodePlace(binary.id, address)] = std::move(calls);
    }
    return has_names;
  }

  std::vector<Callsite> calls_at(symbols::ElfFile& file, int64_t address) {
    const auto text = [&](const std::string& bytes) {
      return bytes.empty() ? StringId() : trace_.strings.intern(to_utf8(bytes));
    };
    std::vector<Callsite> calls;
    for (const symbols::Location& location : file.locate(static_cast<uint64_t>(address))) {
      calls.push_back({.function = text(location.function),
                       .file = text(location.file),
                       .line = location.line != 0 ? MaybeInt(location.line) : MaybeInt()});
    }
    return calls;
  }

  void report_mismatches() {
    constexpr size_t kMostLines = 5;
    size_t count = 0;
    for (const SoughtBinary& binary : binaries_) {
      if (binary.has_only_wrong_file() && ++count <= kMostLines) tell(describe_mismatch(binary));
    }
    if (count > kMostLines)
      tell(fmt::format("the same goes for {} more of the trace's binaries", count - kMostLines));
    // A count that an export has brought along is of other folders.
    const StringId stat = trace_.strings.intern(Repair("symbols_mismatched").name);
    filter_rows(trace_, trace_.stats, [&](const Stat& row) { return row.name != stat; });
    if (count != 0) trace_.stats.add({stat, static_cast<int64_t>(count)});
  }

  std::string describe_mismatch(const SoughtBinary& binary) const {
    const std::string_view name = file_name_of(trace_, binary.id);
    if (build_id_of(binary).empty()) {
      return fmt::format(
          "{} gives no names, since the {} that ran has no build id to check it by; link that with "
          "-Wl,--build-id, and record again",
          binary.namesake, name);
    }
    return fmt::format(
        "{} gives no names, since it has {}, and the {} that ran has {}; give --symbols the build "
        "that ran",
        binary.namesake,
        binary.namesake_build_id.empty() ? "no build id" : "build id " + binary.namesake_build_id,
        name, build_id_of(binary));
  }

  void report(const FolderYield& yield) {
    if (yield.has_names || std::ranges::any_of(yield.namesakes, &SoughtBinary::has_only_wrong_file))
      return;
    if (yield.matches.empty()) {
      tell(fmt::format(
          "--symbols {} gives no names, since no file there has the build id of a binary that ran; "
          "weft query lists those in the table binary",
          yield.folder));
    } else {
      tell(
          fmt::format("--symbols {} gives no names, since its {} is stripped; name a folder with "
                      "the unstripped "
                      "copy or the debug file",
                      yield.folder, file_name_of(trace_, yield.matches.front()->id)));
    }
  }

  void tell(const std::string& sentence) { trace_.warnings.push_back(to_utf8(sentence)); }

  Trace& trace_;
  std::vector<SoughtBinary> binaries_;  // by id
  Index by_build_id_;
  Index by_name_;
  std::vector<FolderYield> yields_;
  PlaceNames names_;
};

}  // namespace

void add_symbols(Trace& trace, std::span<const std::string> folders) {
  if (folders.empty()) return;
  if (trace.callsites.empty()) {
    trace.warnings.emplace_back("--symbols has nothing to name, since no call stacks were read");
    return;
  }
  SymbolSearch search(trace);
  for (const std::string& folder : folders) search.search(folder);
  search.finish();
}

}  // namespace weft
