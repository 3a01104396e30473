#include "import/perfetto/stacks.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/perfetto/context.h"
#include "import/perfetto/proto.h"
#include "symbols/elf_file.h"

namespace weft::pftrace {
namespace {

// The mappings that Perfetto's profiler makes up: for the kernel, and for a frame that only says
// where unwinding failed.
constexpr std::string_view kKernelMapping = "/kernel";
constexpr std::string_view kErrorMapping = "/ERROR";
/// Stands for the latter, whose frames are left out.
constexpr BinaryId kNoCode(UINT32_MAX - 1);

std::string hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return digits;
}

/// Perfetto puts a slash before any name, also before "[vdso]".
std::string_view without_false_slash(std::string_view path) {
  return path.starts_with("//") || path.starts_with("/[") ? path.substr(1) : path;
}

}  // namespace

void InternedStacks::add(const WireField& entry) {
  const uint64_t iid = find_field(entry.bytes(), proto::interned_text::kIid).value;
  messages[{entry.tag, iid}] = entry.bytes();
}

std::string_view Stacks::message_of(Tag table, uint64_t iid, const InternedStacks& interned) {
  const auto found = interned.messages.find(std::array<uint64_t, 2>{table, iid});
  if (found != interned.messages.end()) return found->second;
  if (iid != 0) context_.note("interned_text_missing", "a part of a call stack");
  return {};
}

std::string_view Stacks::text_of(Tag table, uint64_t iid, const InternedStacks& interned) {
  return find_field(message_of(table, iid, interned), proto::interned_text::kText).bytes();
}

CallsiteId Stacks::find(uint64_t iid, InternedStacks& interned) {
  if (const auto known = interned.callsites.find(iid); known != interned.callsites.end())
    return known->second;
  CallsiteId innermost;
  const std::string_view message = message_of(proto::interned::kCallstack, iid, interned);
  for_each_number(message, proto::callstack::kFrameIid, [&](uint64_t frame_iid) {
    Callsite frame = find_frame(frame_iid, interned);
    frame.parent_id = innermost;
    if (frame.binary_id != kNoCode) innermost = tree_.add(frame);
  });
  return interned.callsites[iid] = innermost;
}

Callsite Stacks::find_frame(uint64_t iid, InternedStacks& interned) {
  namespace tags = proto::stack_frame;
  if (const auto known = interned.frames.find(iid); known != interned.frames.end())
    return known->second;
  Callsite frame;
  bool is_nameless = false;
  bool address_is_line = false;
  for (const WireField field : Fields(message_of(proto::interned::kFrame, iid, interned))) {
    switch (field.tag) {
      case tags::kFunctionIid:
        frame.function =
            function_of(text_of(proto::interned::kFunctionName, field.value, interned));
        break;
      case tags::kFileIid:
        frame.file = context_.name(text_of(proto::interned::kSourcePath, field.value, interned));
        break;
      case tags::kMappingIid: frame.binary_id = find_binary(field.value, interned); break;
      case tags::kAddress: frame.address = field.int64(); break;
      case tags::kLine: frame.line = field.int64(); break;
      case tags::kInlined: frame.inlined = field.value != 0; break;
      case tags::kNameless: is_nameless = true; break;
      case tags::kAddressIsLine: address_is_line = true; break;
      default: break;
    }
  }
  if (is_nameless) frame.function = {};
  if (address_is_line) frame.address = {};
  // The profiler hides the kernel's addresses by writing 0.
  if (frame.address == MaybeInt(0) && !context_.export_marks.is_export()) frame.address = {};
  return interned.frames[iid] = frame;
}

std::string Stacks::path_of(std::string_view mapping, const InternedStacks& interned) {
  std::string path;
  for_each_number(mapping, proto::mapping::kPathIid, [&](uint64_t iid) {
    path.append("/").append(text_of(proto::interned::kMappingPath, iid, interned));
    if (path.size() > limits::kKeyBytes)
      throw BadPacket{"event_beyond_limit", "a path of over 4 KiB"};
  });
  return path;
}

BinaryId Stacks::find_binary(uint64_t iid, InternedStacks& interned) {
  namespace tags = proto::mapping;
  if (const auto known = interned.binaries.find(iid); known != interned.binaries.end())
    return known->second;
  const std::string_view mapping = message_of(proto::interned::kMapping, iid, interned);
  const std::string path = path_of(mapping, interned);
  const uint64_t build_id = find_field(mapping, tags::kBuildIdIid).value;
  Binary binary{.build_id = context_.name(
                    hexadecimal(text_of(proto::interned::kBuildId, build_id, interned)))};
  if (const WireField mark = find_field(mapping, tags::kIsKernel); mark.tag != 0) {
    binary.path = context_.name(std::string_view(path).substr(path.empty() ? 0 : 1));
    binary.is_kernel = mark.value != 0;
  } else if (path.empty() || path == kErrorMapping) {
    return interned.binaries[iid] = path.empty() ? BinaryId() : kNoCode;
  } else {
    binary.is_kernel = path == kKernelMapping && !binary.build_id;
    binary.path = context_.text(binary.is_kernel ? "[kernel]" : without_false_slash(path));
  }
  BinaryId& id = binaries_[{{binary.path, binary.build_id}, binary.is_kernel}];
  if (!id) id = context_.builder.add(binary);
  return interned.binaries[iid] = id;
}

StringId Stacks::function_of(std::string_view symbol) {
  // Other names, such as Java's, are for people already.
  if (!symbol.starts_with("_Z") || context_.export_marks.is_export()) return context_.name(symbol);
  return context_.name(symbols::function_name(symbol));
}

void Stacks::read_symbols(std::string_view message) {
  namespace tags = proto::module_symbols;
  namespace line = proto::symbol_line;
  auto& places =
      symbols_[{context_.name(without_false_slash(find_field(message, tags::kPath).bytes())),
                context_.name(hexadecimal(find_field(message, tags::kBuildId).bytes()))}];
  for (const WireField place : Fields(message)) {
    if (place.tag != tags::kAddress) continue;
    std::vector<Callsite> calls;
    for (const WireField field : Fields(place.bytes())) {
      if (field.tag != proto::address_symbols::kLine) continue;
      if (calls.size() == limits::kNesting)
        throw BadPacket{"event_beyond_limit", "calls inlined over 128 deep"};
      const uint32_t number = find_field(field.bytes(), line::kLine).uint32();
      calls.push_back({.function = function_of(find_field(field.bytes(), line::kFunction).bytes()),
                       .file = context_.name(find_field(field.bytes(), line::kFile).bytes()),
                       .line = number != 0 ? MaybeInt(number) : MaybeInt()});
    }
    if (calls.empty()) continue;
    std::ranges::reverse(calls);  // the file has the innermost first
    places[find_field(place.bytes(), proto::address_symbols::kAddress).int64()] = std::move(calls);
  }
}

PlaceNames Stacks::names_by_place() {
  PlaceNames names;
  for (const auto& [key, binary] : binaries_) {
    for (const auto& [address, calls] : symbols_[key.first])
      names[CodePlace(binary, address)] = calls;
  }
  return names;
}

void Stacks::finish() {
  TraceBuilder& builder = context_.builder;
  CallsiteTree named;
  const std::vector<CallsiteId> new_ids = named.add_all(tree_.rows(), names_by_place());
  for (const Callsite row : named.rows().rows()) builder.add(row);
  for (const SampleId sample : builder.table<StackSample>().ids()) {
    CallsiteId& id = builder.at<&StackSample::callsite_id>(sample);
    if (id) id = new_ids[id.index()];
  }
}

}  // namespace weft::pftrace
