// The functions that stand in for the macros. Each makes a site, and calls what its macro calls.
#include <weft/weft.h>

#include "sdk/gates.h"
#include "sdk/run_time_site.h"

using namespace weft::sdk;

namespace {

/// A binding may pass any number, and one that is high enough would pass a closed gate.
int known_level(int level) {
  if (level < WEFT_VERBOSE) return WEFT_VERBOSE;
  return level < WEFT_FATAL ? level : WEFT_FATAL;
}

}  // namespace

bool weft_event_enabled(const char* category, const char* name) {
  return foresee_gate({"", 0, WEFT_SITE_EVENT_, category, name, ""}) <= 1;
}

bool weft_log_enabled(const char* source, weft_level level) {
  return foresee_gate({"", 0, WEFT_SITE_LOG_, source, "", ""}) <= known_level(level);
}

weft_scope weft_scope_begin(const char* category, const char* name, const weft_arg* args,
                            unsigned count) {
  RunTimeSite site(WEFT_SITE_EVENT_, category, name);
  if (!site.decide(args, count)) return {};
  return weft_begin_args_(site.get(), site.values(), site.shape());
}

void weft_instant(const char* category, const char* name, const weft_arg* args, unsigned count) {
  RunTimeSite site(WEFT_SITE_EVENT_, category, name);
  if (site.decide(args, count)) weft_instant_(site.get(), site.values(), site.shape());
}

void weft_counter(const char* category, const char* name, int64_t value) {
  WEFT_COUNTER_DYNAMIC(category, name, value);
}

void weft_counter_double(const char* category, const char* name, double value) {
  WEFT_COUNTER_DOUBLE_DYNAMIC(category, name, value);
}

void weft_log(const char* source, weft_level level, const char* message) {
  RunTimeSite site(WEFT_SITE_LOG_, source, "%s");
  const int known = known_level(level);
  if (site.decide(nullptr, 0, known)) weft_log_(site.get(), known, "%s", message);
}

void weft_task_args(weft_task task, const weft_arg* args, unsigned count) {
  RunTimeSite site(WEFT_SITE_TASK_ARGS_, "", "");
  if (site.decide(args, count)) weft_task_args_(site.get(), task, site.values(), site.shape());
}

void weft_slice_at(weft_task task, weft_engine engine, weft_clock clock, uint64_t begin_ticks,
                   uint64_t end_ticks, const char* category, const char* name, const weft_arg* args,
                   unsigned count) {
  RunTimeSite site(WEFT_SITE_EVENT_, category, name);
  if (!site.decide(args, count)) return;
  weft_slice_at_(site.get(), task, engine, clock, begin_ticks, end_ticks, site.values(),
                 site.shape());
}

void weft_thread_slice_at(uint32_t tid, weft_frame frame, weft_clock clock, uint64_t begin_ticks,
                          uint64_t end_ticks, const char* category, const char* name,
                          const weft_arg* args, unsigned count) {
  RunTimeSite site(WEFT_SITE_EVENT_, category, name);
  if (!site.decide(args, count)) return;
  weft_thread_slice_at_(site.get(), tid, frame, clock, begin_ticks, end_ticks, site.values(),
                        site.shape());
}
