#include "import/xrt/transfers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "import/xrt/links.h"
#include "import/xrt/matching.h"

namespace weft::xrt {
namespace {

/// The last of `calls` to begin by `ts`, if it was still going on.
SliceId call_at(std::span<const SliceId> calls, Timestamp ts, const RunBuilder& run) {
  const auto later =
      std::ranges::upper_bound(calls, ts, {}, [&](SliceId call) { return run.begin_of(call); });
  return later != calls.begin() && run.end_of(*std::prev(later)) >= ts ? *std::prev(later)
                                                                       : SliceId();
}

void link_transfer(SliceId call, const Span& transfer, RunBuilder& run) {
  link_submit(call, transfer.task, transfer.slice, run);
  // The shim ends its transfer just after its call.
  const bool blocks = transfer.layer == Layer::kHal || transfer.end <= run.end_of(call);
  if (blocks && !run.builder[call].incomplete) link_wait(call, transfer.task, {}, run);
}

void link_stretch(std::span<const SliceId> calls, std::span<Span* const> transfers,
                  RunBuilder& run) {
  // A call moves any number of buffers, and so may a kernel's launch.
  if (calls.size() != transfers.size()) return count_unlinked(calls.size(), run);
  std::vector<Cause> causes(calls.size());
  std::vector<Effect> effects(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    causes[i] = {run.begin_of(calls[i])};
    effects[i] = {transfers[i]->ts, transfers[i]->end, transfers[i]->name};
  }
  const std::vector<Match> matches = match_in_order(causes, effects, {});
  for (const Match& match : matches) {
    link_transfer(calls[match.cause], *transfers[match.effect], run);
  }
  count_unlinked(calls.size() - matches.size(), run);
}

/// Takes the calls and transfers from the return of one wait to that of the next.
void link_opencl(std::span<Span* const> transfers, const HostCalls& host, RunBuilder& run) {
  const std::vector<SliceId> all_calls =
      host.named({"clEnqueueMigrateMemObjects", "clEnqueueReadBuffer", "clEnqueueWriteBuffer",
                  "clEnqueueCopyBuffer", "clEnqueueReadBufferRect", "clEnqueueWriteBufferRect"});
  std::span<const SliceId> calls = all_calls;
  const auto link_until = [&](Timestamp end) {
    const auto call_count = static_cast<size_t>(
        std::ranges::lower_bound(calls, end, {}, [&](SliceId id) { return run.begin_of(id); }) -
        calls.begin());
    const auto transfer_count = static_cast<size_t>(
        std::ranges::lower_bound(transfers, end, {}, &Span::ts) - transfers.begin());
    link_stretch(calls.first(call_count), transfers.first(transfer_count), run);
    calls = calls.subspan(call_count);
    transfers = transfers.subspan(transfer_count);
  };
  for (const SliceId wait : host.named({"clFinish", "clWaitForEvents"})) {
    link_until(run.end_of(wait));
  }
  link_until(kMaxTimestamp);
}

}  // namespace

void add_transfers(Spans& spans, const HostCalls& calls, StringId device, RunBuilder& run) {
  const std::vector<SliceId> native_syncs = calls.named({"xrt::bo::sync", "xrtBOSync"});
  const std::vector<SliceId> shim_syncs =
      calls.named({"xclSyncBO", "xclReadBO", "xclWriteBO", "xclUnmgdPread", "xclUnmgdPwrite"});
  std::vector<Span*> of_opencl;
  for (Span* span : spans.where(&Span::is_transfer)) {
    const TrackId engine =
        run.builder.engine_track(device, run.text(fmt::format("host {}", run.builder[span->name])));
    span->task = run.add_task(span->name, TaskKind::kTransfer, device, span->args);
    const bool is_native = span->layer == Layer::kNative;
    const SliceId call = span->layer < Layer::kNative
                             ? SliceId()
                             : call_at(is_native ? native_syncs : shim_syncs, span->ts, run);
    if (is_native && call) {
      // The row repeats the call, which is a slice already.
      run.builder.count("xrt_transfer_repeats_call");
      run.add_run(span->task, engine, span->ts, span->end, span->incomplete);
    } else {
      span->slice = run.builder.add(span->to_slice(engine, run.text("transfer")));
      run.add_run(span->task, span->slice);
    }
    if (call) link_transfer(call, *span, run);
    if (span->layer < Layer::kNative) of_opencl.push_back(span);
  }
  link_opencl(of_opencl, calls, run);
}

void add_dependencies(const Spans& spans, RunBuilder& run) {
  std::map<uint64_t, TaskId> by_start;
  std::map<uint64_t, TaskId> by_end;
  for (const Span& span : spans.all) {
    if (!span.task || span.layer != Layer::kOpenCl) continue;
    by_start[span.id] = span.task;
    if (!span.incomplete) by_end[span.end_id] = span.task;
  }
  auto distinct = spans.dependencies;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  run.builder.count("xrt_dependency_repeated",
                    std::ssize(spans.dependencies) - std::ssize(distinct));
  for (const auto& [end_id, start_id] : distinct) {
    const TaskId earlier = by_end[end_id];
    const TaskId later = by_start[start_id];
    if (earlier && later && earlier != later) {
      run.builder.add(TaskDep{later, earlier});
    } else {
      run.builder.count("xrt_dependency_unresolved");
    }
  }
}

}  // namespace weft::xrt
