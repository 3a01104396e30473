// A span's handle carries its name and the time of its begin, and its end repeats them. So the end
// alone gives the span, when the begin is in another file or has been overwritten.
#include <weft/weft.h>

#include "sdk/catalogue.h"
#include "sdk/process.h"
#include "sdk/run_time_site.h"
#include "sdk/site_event.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

/// The id of a name, with a hash of the name above it. The handle may go to another program, in
/// which that id means something else.
uint64_t tagged(uint16_t id) { return hash_of_note(id) << 16 | id; }

}  // namespace

weft_span weft_span_begin(const char* category, const char* name, const weft_arg* args,
                          unsigned count) {
  RunTimeSite site(WEFT_SITE_EVENT_, category, name);
  if (!site.decide(args, count)) return {};
  const uint64_t id = unique_id() | 1;
  const Arguments arguments{site.values(), site.shape()};
  SiteEvent event(*site.get(), arguments.payload_words(1));
  if (!event) return {};
  event.add(RecordType::kSpanBegin, {id}, arguments);
  return {id, weft_now_ns(), tagged(Head::unpack(site.get()->id).id)};
}

void weft_span_end(weft_span span) {
  if (span.id == 0) return;
  const auto name = static_cast<uint16_t>(span.name_);
  write_event(RecordType::kSpanEnd, tagged(name) == span.name_ ? name : kInlineName,
              {span.id, span.begin_ns_});
}
