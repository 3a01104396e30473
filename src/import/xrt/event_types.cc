#include "import/xrt/event_types.h"

#include <algorithm>
#include <array>

namespace weft::xrt {
namespace {

struct EventType {
  std::string_view name;
  SpanKind kind;
  Layer layer = Layer::kDevice;
  StallKind stall = StallKind::kUnknown;
};

using enum SpanKind;

constexpr auto kTypes = std::to_array<EventType>({
    {"API_CALL", kCall, Layer::kNative},
    {"OPENCL_API_CALL", kCall, Layer::kOpenCl},
    {"READ_BUFFER", kRead, Layer::kOpenCl},
    {"READ_BUFFER_P2P", kRead, Layer::kOpenCl},
    {"WRITE_BUFFER", kWrite, Layer::kOpenCl},
    {"WRITE_BUFFER_P2P", kWrite, Layer::kOpenCl},
    {"COPY_BUFFER", kCopy, Layer::kOpenCl},
    {"COPY_BUFFER_P2P", kCopy, Layer::kOpenCl},
    {"KERNEL_ENQUEUE", kEnqueue, Layer::kOpenCl},
    {"LOP_READ_BUFFER", kRead, Layer::kLowOverhead},
    {"LOP_WRITE_BUFFER", kWrite, Layer::kLowOverhead},
    {"LOP_KERNEL_ENQUEUE", kEnqueue, Layer::kLowOverhead},
    {"USER_MARKER", kMarker, Layer::kUser},
    {"USER_RANGE", kRange, Layer::kUser},
    {"KERNEL", kExecution},
    {"KERNEL_STALL_EXT_MEM", kUnitStall, Layer::kDevice, StallKind::kMemory},
    {"KERNEL_STALL_DATAFLOW", kUnitStall, Layer::kDevice, StallKind::kStream},
    {"KERNEL_STALL_PIPE", kUnitStall, Layer::kDevice, StallKind::kStream},
    {"KERNEL_READ", kPortActivity},
    {"KERNEL_WRITE", kPortActivity},
    {"KERNEL_STREAM_READ", kPortActivity},
    {"KERNEL_STREAM_WRITE", kPortActivity},
    // A unit is held up by a full link that it writes, or an empty one that it reads. In the other
    // two states, the far end waits for the unit.
    {"KERNEL_STREAM_WRITE_STALL", kLinkState, Layer::kDevice, StallKind::kStream},
    {"KERNEL_STREAM_READ_STARVE", kLinkState, Layer::kDevice, StallKind::kStream},
    {"KERNEL_STREAM_WRITE_STARVE", kLinkState},
    {"KERNEL_STREAM_READ_STALL", kLinkState},
});

class Extras {
 public:
  Extras(Cells cells, const Mapping& mapping, RunBuilder& run)
      : cells_(cells), mapping_(mapping), run_(run) {}

  bool at_end() const { return cells_.rest().empty(); }
  void skip() { cells_.next(); }

  /// Each is none if its cell is missing.
  StringId mapped() {
    const auto found = mapping_.find(parse_as<int64_t>(cells_.next()).value_or(0));
    return found == mapping_.end() ? StringId() : found->second;
  }
  StringId text() {
    const std::string_view cell = cells_.next();
    return cell.empty() ? StringId() : run_.text(cell);
  }
  /// An address may not fit in 63 bits; it keeps all 64.
  ArgValue integer() {
    const std::string_view cell = cells_.next();
    const auto value = cell.starts_with("0x") || cell.starts_with("0X")
                           ? parse_as<uint64_t>(cell.substr(2), 16)
                           : parse_as<uint64_t>(cell);
    return value ? ArgValue(static_cast<int64_t>(*value)) : StringId();
  }

 private:
  Cells cells_;
  const Mapping& mapping_;
  RunBuilder& run_;
};

void describe_transfer(Span& span, Extras extras, RunBuilder& run) {
  span.name = run.text(span.kind == kRead ? "read" : span.kind == kWrite ? "write" : "copy");
  if (span.layer == Layer::kNative) return;
  if (span.layer == Layer::kLowOverhead) {
    span.args = run.args({{"thread", extras.text()}});
  } else if (span.kind == kCopy) {
    extras.skip();
    span.args = run.args({{"bytes", extras.integer()},
                          {"source_address", extras.integer()},
                          {"source_bank", extras.mapped()},
                          {"address", extras.integer()},
                          {"bank", extras.mapped()},
                          {"thread", extras.text()}});
  } else {
    const ArgValue bytes = extras.integer();
    // The driver's shim uses the same types, in either file, and knows only the size.
    if (extras.at_end()) span.layer = Layer::kHal;
    span.args = run.args({{"bytes", bytes},
                          {"address", extras.integer()},
                          {"bank", extras.mapped()},
                          {"thread", extras.text()}});
  }
}

void describe_call(Span& span, Extras extras, RunBuilder& run) {
  constexpr std::string_view kQueue = "Queue ";
  span.name = extras.mapped();
  const std::string_view row = run.builder[span.row.name];
  if (row.starts_with(kQueue)) {
    span.args = run.args({{"queue", run.text(row.substr(kQueue.size()))}});
  }
}

void describe_kernel(Span& span, Extras extras, RunBuilder& run) {
  span.name = extras.mapped();
  if (span.kind == kExecution) {
    if (const StringId unit = extras.mapped()) span.row.unit = unit;
    if (!span.name) span.name = span.row.kernel;
  } else if (!extras.at_end()) {
    span.args = run.args({{"work_group", extras.mapped()}, {"work_group_size", extras.integer()}});
  }
  span.row.kernel = span.name;
  if (!span.name) span.name = run.text("kernel");
}

}  // namespace

void classify(Span& span, std::string_view type, Layer layer, const RunBuilder& run) {
  const auto known = std::ranges::find_if(
      kTypes, [&](const EventType& entry) { return equals_ignoring_case(entry.name, type); });
  if (known == kTypes.end()) {
    span.kind = kUnknown;
    return;
  }
  span.kind = known->kind;
  span.layer = known->layer;
  span.stall = known->stall;
  if (span.kind != kCall) return;
  if (layer != Layer::kNative) span.layer = layer;
  const std::string_view row = run.builder[span.row.name];
  if (equals_ignoring_case(row, "Reads")) span.kind = kRead;
  if (equals_ignoring_case(row, "Writes")) span.kind = kWrite;
}

void describe(Span& span, std::string_view type, Cells extras, const Mapping& mapping,
              RunBuilder& run) {
  Extras cells(extras, mapping, run);
  switch (span.kind) {
    case kCall: describe_call(span, cells, run); break;
    case kRead:
    case kWrite:
    case kCopy: describe_transfer(span, cells, run); break;
    case kEnqueue:
    case kExecution: describe_kernel(span, cells, run); break;
    case kMarker:
    case kRange:
      span.name = cells.mapped();
      if (const StringId tooltip = cells.mapped()) span.args = run.args({{"tooltip", tooltip}});
      break;
    case kPortActivity:
      span.name = span.row.name;
      if (const StringId memory = cells.mapped()) span.args = run.args({{"memory", memory}});
      break;
    case kUnitStall:
    case kLinkState: span.name = span.row.name; break;
    case kUnknown: run.builder.count("xrt_event_type_unknown"); break;
  }
  if (!span.name) span.name = run.text(type);
}

}  // namespace weft::xrt
