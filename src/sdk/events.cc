// Scopes, instants, counters and flows. `begin` and weft_scope_end are the hot path: each handles
// the usual case with no call and no stack frame, and leaves the rest to a general function.
#include <weft/weft.h>

#include "sdk/catalogue.h"
#include "sdk/process.h"
#include "sdk/site_event.h"
#include "sdk/writer.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

[[gnu::noinline]] weft_scope begin_in_general(const weft_site_* site, const uint64_t* values,
                                              unsigned shape) {
  if (!has_depth_to_spare()) return {};
  const Arguments arguments{values, shape};
  SiteEvent event(*site, arguments.payload_words(0) + kOpenScopeWords);
  if (!event) return {};
  event.add(RecordType::kBegin, {}, arguments);
  return event.open_scope(0);
}

[[gnu::always_inline]] inline weft_scope begin(const weft_site_* site, const uint64_t* values,
                                               unsigned shape) {
  const uint32_t head_start = load<kAcquire>(site->id);
  if (head_start == 0 || shape > kMaxArguments) [[unlikely]]
    return begin_in_general(site, values, shape);
  const uint64_t fast_epoch = writer.enter();
  const SplitTicks ticks = read_counter_split();
  if (ticks.epoch == fast_epoch) [[likely]] {
    OpenScope* scope = writer.innermost - 1;
    if (scope >= writer.deepest && writer.cursor() + shape < &scope->head) [[likely]] {
      const Word head = ticks.low << 32 | head_start;
      writer.write(head, values, shape);
      const weft_scope handle = writer.push_scope(scope, head, ticks.epoch);
      writer.leave(fast_epoch);
      return handle;
    }
  }
  writer.leave(fast_epoch);
  return begin_in_general(site, values, shape);
}

void write_counter(const weft_site_& site, RecordType type, Word value) {
  SiteEvent event(site, 1);
  if (event) event.add(type, {value}, {});
}

}  // namespace

[[gnu::aligned(64)]] weft_scope weft_begin_(const weft_site_* site) {
  return begin(site, nullptr, 0);
}

[[gnu::aligned(64)]] weft_scope weft_begin_args_(const weft_site_* site, const uint64_t* values,
                                                 unsigned shape) {
  return begin(site, values, shape);
}

[[gnu::aligned(64)]] void weft_scope_end(weft_scope scope) {
  const uint64_t fast_epoch = writer.enter();
  const SplitTicks ticks = read_counter_split();
  if (ticks.epoch != fast_epoch || writer.innermost->head != scope.id_) [[unlikely]] {
    writer.leave(fast_epoch);
    return end_scopes(scope);
  }
  writer.pop_scope(RecordType::kEnd, ticks);
  writer.leave(fast_epoch);
}

void weft_instant_(const weft_site_* site, const uint64_t* values, unsigned shape) {
  const Arguments arguments{values, shape};
  SiteEvent event(*site, arguments.payload_words(0));
  if (event) event.add(RecordType::kInstant, {}, arguments);
}

void weft_thread_slice_at_(const weft_site_* site, uint32_t tid, weft_frame frame, weft_clock clock,
                           uint64_t begin_ticks, uint64_t end_ticks, const uint64_t* values,
                           unsigned shape) {
  if (tid == 0 || clock.id == 0) return;
  const Arguments arguments{values, shape};
  SiteEvent event(*site, arguments.payload_words(5));
  if (!event) return;
  event.add(RecordType::kThreadSliceAt, {tid, frame.id, clock.id, begin_ticks, end_ticks},
            arguments);
  event.mark_backdated(kBackdated | kLongAgo);
}

void weft_counter_(const weft_site_* site, int64_t value) {
  write_counter(*site, RecordType::kCounter, weft_int_(value));
}

void weft_counter_double_(const weft_site_* site, double value) {
  write_counter(*site, RecordType::kCounterDouble, weft_double_(value));
}

void weft_metadata(const char* key, const char* value) {
  Draft note(RecordType::kMetadata);
  note.payload().text(key).text(value);
  declare(note, Share::kSite);
}

weft_flow weft_flow_begin() {
  const weft_flow flow{unique_id()};
  write_event(RecordType::kFlowBegin, 0, {flow.id});
  return flow;
}

void weft_flow_step(weft_flow flow) {
  if (flow.id != 0) write_event(RecordType::kFlowStep, 0, {flow.id});
}

void weft_flow_end(weft_flow flow) {
  if (flow.id != 0) write_event(RecordType::kFlowEnd, 0, {flow.id});
}
