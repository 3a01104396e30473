#include "export/perfetto/stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <string>

#include "base/number.h"
#include "export/perfetto/sources.h"
#include "trace/query/callsites.h"

namespace weft::perfetto {
namespace {

using proto::InternedData;
using proto::Message;
using proto::TracePacket;

/// Text that is not hexadecimal stays as it is.
std::string bytes_of_build_id(std::string_view digits) {
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2) {
    const auto byte = parse_as<uint8_t>(digits.substr(at, 2), 16);
    if (!byte || at + 1 == digits.size()) return std::string(digits);
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

template <typename Field>
void add_iid(Message<Field>& message, Field field, uint64_t iid) {
  if (iid != 0) message.add_uint64(field, iid);
}

/// The program's innermost functions. The kernel's are much the same for every wait.
std::string name_of_wait(const Trace& trace, CallsiteId innermost) {
  CallsiteId id = innermost;
  while (is_in_kernel(trace, id)) id = trace.callsites[id].parent_id;
  return innermost ? format_stack(trace, id ? id : innermost, 4) : "blocked";
}

}  // namespace

void SampleWriter::write(const StackSample& sample) {
  using proto::PerfSample;
  const uint64_t stack = intern_stack(sample.callsite_id);
  auto packet = packets_.packet_apart(sample.ts);
  {
    Message<PerfSample> message(packet, sample.kind == SampleKind::kCpu
                                            ? TracePacket::kPerfSample
                                            : TracePacket::kWeftBlockedSample);
    if (sample.cpu) message.add_uint32(PerfSample::kCpu, sample.cpu.index());
    if (sample.utid)
      message.add_int32(PerfSample::kPid, layout_.pid_of(trace_.threads[sample.utid].upid));
    message.add_int32(PerfSample::kTid, layout_.tid_of(sample.utid));
    add_iid(message, PerfSample::kCallstackIid, stack);
    message.add_enum(PerfSample::kCpuMode, is_in_kernel(trace_, sample.callsite_id)
                                               ? proto::kKernelMode
                                               : proto::kUserMode);
    if (sample.incomplete) message.add_enum(PerfSample::kUnwindError, proto::kUnknownUnwindError);
    if (sample.period_ns) message.add_int64(PerfSample::kWeftPeriod, *sample.period_ns);
    if (sample.dur != 0) message.add_int64(PerfSample::kWeftDuration, sample.dur);
  }
  if (new_parts_.empty()) return;
  add_string(packet, TracePacket::kInternedData, new_parts_.view());
  new_parts_.clear();
}

bool SampleWriter::is_new(InternedData table, uint64_t iid) {
  return iid != 0 && written_.insert({static_cast<uint64_t>(table), iid}).second;
}

uint64_t SampleWriter::intern_stack(CallsiteId innermost) {
  const uint64_t iid = iid_of(innermost);
  if (!is_new(InternedData::kCallstacks, iid)) return iid;
  const std::vector<CallsiteId> callsites = stack_of(trace_, innermost);
  std::vector<uint64_t> frames;
  frames.reserve(callsites.size());
  for (const CallsiteId id : std::views::reverse(callsites)) frames.push_back(intern_frame(id));

  Message<InternedData> parts(new_parts_);
  Message<proto::Callstack> stack(parts, InternedData::kCallstacks);
  stack.add_uint64(proto::Callstack::kIid, iid);
  for (const uint64_t frame : frames) stack.add_uint64(proto::Callstack::kFrameIds, frame);
  return iid;
}

uint64_t SampleWriter::intern_frame(CallsiteId id) {
  using proto::StackFrame;
  const Callsite row = trace_.callsites[id];
  CallsiteId& first = frames_[{row.binary_id.index(), *row.address, row.function.index(),
                               row.file.index(), *row.line, row.inlined ? 1 : 0}];
  if (first) return iid_of(first);
  first = id;
  const uint64_t mapping = intern_mapping(row.binary_id);
  // Older versions of the UI fail on a frame without a name. A mapping's label follows the strings.
  const uint64_t function = intern_text(
      InternedData::kFunctionNames,
      row.function ? iid_of(row.function) : trace_.strings.size() + mapping, label_of(trace_, row));
  const uint64_t file =
      intern_text(InternedData::kSourcePaths, iid_of(row.file), trace_.strings[row.file]);

  Message<InternedData> parts(new_parts_);
  Message<StackFrame> frame(parts, InternedData::kFrames);
  frame.add_uint64(StackFrame::kIid, iid_of(id));
  add_iid(frame, StackFrame::kFunctionNameId, function);
  add_iid(frame, StackFrame::kMappingId, mapping);
  if (row.address) {
    frame.add_int64(StackFrame::kRelPc, *row.address);
  } else if (row.line) {
    // Perfetto joins the frames of one name and address, which would leave a Python function one
    // line.
    frame.add_int64(StackFrame::kRelPc, *row.line);
    frame.add_bool(StackFrame::kWeftAddressIsLine, true);
  }
  add_iid(frame, StackFrame::kSourcePathIid, file);
  if (row.line) frame.add_int64(StackFrame::kLineNumber, *row.line);
  if (row.inlined) frame.add_bool(StackFrame::kWeftInlined, true);
  if (!row.function) frame.add_bool(StackFrame::kWeftNameless, true);
  return iid_of(id);
}

uint64_t SampleWriter::intern_mapping(BinaryId id) {
  using proto::Mapping;
  // Older versions of Perfetto refuse a frame without one, so there is an empty one for those.
  const uint64_t iid = id ? iid_of(id) : trace_.binaries.size() + 1;
  if (!is_new(InternedData::kMappings, iid)) return iid;
  const Binary binary = id ? trace_.binaries[id] : Binary();
  const uint64_t path =
      intern_text(InternedData::kMappingPaths, iid_of(binary.path), trace_.strings[binary.path]);
  const uint64_t build_id = intern_text(InternedData::kBuildIds, iid_of(binary.build_id),
                                        bytes_of_build_id(trace_.strings[binary.build_id]));

  Message<InternedData> parts(new_parts_);
  Message<Mapping> mapping(parts, InternedData::kMappings);
  mapping.add_uint64(Mapping::kIid, iid);
  add_iid(mapping, Mapping::kBuildId, build_id);
  add_iid(mapping, Mapping::kPathStringIds, path);
  if (id) mapping.add_bool(Mapping::kWeftIsKernel, binary.is_kernel);
  return iid;
}

uint64_t SampleWriter::intern_text(InternedData table, uint64_t iid, std::string_view text) {
  if (is_new(table, iid)) add_interned_text(new_parts_, table, iid, text);
  return iid;
}

void add_blocked_stacks(Scene& scene) {
  const Trace& trace = scene.trace;
  scene.add_source(trace.stack_samples, [&](SampleId, const StackSample& sample) {
    if (sample.kind != SampleKind::kBlocked || !sample.utid) return;
    const std::string row =
        fmt::format("{} {} (blocked in)", trace.strings[trace.threads[sample.utid].name],
                    scene.layout.tid_of(sample.utid));
    const std::string name = name_of_wait(trace, sample.callsite_id);
    scene.timeline.draw_apart(scene.layout.row_under(sample.utid, row),
                              {.ts = sample.ts,
                               .dur = sample.dur,
                               .category = "weft.blocked_stack",
                               .name = name,
                               .stack = sample.callsite_id});
  });
}

}  // namespace weft::perfetto
