// Scopes, instants, counters and flows. The first three functions are the hot path: each handles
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
  const uint32_t id = load<kAcquire>(site->id);
  if (writer.busy || id == kInlineName || writer.depth >= kMaxDepth || shape >= WEFT_HAS_TEXT_)
      [[unlikely]] {
    return begin_in_general(site, values, shape);
  }
  writer.enter();
  const uint64_t ticks = read_counter();
  if (!writer.is_ready(ticks, 1 + shape + kOpenScopeWords)) [[unlikely]] {
    writer.leave();
    return begin_in_general(site, values, shape);
  }
  const Word head = Head{RecordType::kBegin, static_cast<uint8_t>(shape), static_cast<uint16_t>(id),
                         static_cast<uint32_t>(ticks)}
                        .pack();
  Word* record = writer.cursor;
  const weft_scope scope = writer.push_scope(head, ticks);
  record[0] = head;
  // Word by word: the caller has just stored them that way, and a wider load would stall.
  for (unsigned i = 0; i < shape; ++i) record[1 + i] = load<kRelaxed>(values[i]);
  writer.publish(record + 1 + shape);
  writer.leave();
  return scope;
}

void write_counter(const weft_site_& site, RecordType type, Word value) {
  SiteEvent event(site, 1);
  if (event) event.add(type, {value}, {});
}

}  // namespace

weft_scope weft_begin_(const weft_site_* site) { return begin(site, nullptr, 0); }

weft_scope weft_begin_args_(const weft_site_* site, const uint64_t* values, unsigned shape) {
  return begin(site, values, shape);
}

void weft_scope_end(weft_scope scope) {
  if (writer.busy || scope.depth_ != writer.depth || scope.depth_ == 0) [[unlikely]]
    return end_scopes(scope);
  writer.enter();
  const uint64_t ticks = read_counter();
  if (ticks >> 32 != writer.fast_epoch) [[unlikely]] {
    writer.leave();
    return end_scopes(scope);
  }
  writer.pop_scope(RecordType::kEnd, ticks);
  writer.leave();
}

void weft_instant_(const weft_site_* site, const uint64_t* values, unsigned shape) {
  const Arguments arguments{values, shape};
  SiteEvent event(*site, arguments.payload_words(0));
  if (event) event.add(RecordType::kInstant, {}, arguments);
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
