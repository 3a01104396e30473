/* The API under -DWEFT_DISABLE: nothing happens, and there is no library to link. */
#ifndef WEFT_DETAIL_DISABLED_H_
#define WEFT_DETAIL_DISABLED_H_

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define WEFT_RETURN_ZEROED_(type) \
  const type zeroed = {0};        \
  return zeroed

WEFT_EXTERN_C_BEGIN_

WEFT_API_ void weft_scope_end(weft_scope scope) {}
WEFT_API_ bool weft_recording(void) { return false; }
WEFT_API_ void weft_category_enable(const char* category, bool enabled) {}
WEFT_API_ void weft_metadata(const char* key, const char* value) {}
WEFT_API_ weft_flow weft_flow_begin(void) { WEFT_RETURN_ZEROED_(weft_flow); }
WEFT_API_ void weft_flow_step(weft_flow flow) {}
WEFT_API_ void weft_flow_end(weft_flow flow) {}
/* A program may rely on the time. This declaration needs no feature macro, as <time.h>'s does. */
extern int weft_clock_gettime_(int clock, long* time) __asm__("clock_gettime");
WEFT_API_ uint64_t weft_now_ns(void) {
  long time[2] = {0, 0};
  weft_clock_gettime_(7 /* CLOCK_BOOTTIME */, time);
  return WEFT_CAST_(uint64_t, time[0]) * 1000000000U + WEFT_CAST_(uint64_t, time[1]);
}
WEFT_API_ weft_stream weft_stream_open(const char* name, uint64_t deadline_ns) {
  WEFT_RETURN_ZEROED_(weft_stream);
}
WEFT_API_ weft_frame weft_frame_begin(weft_stream stream, uint64_t number) {
  WEFT_RETURN_ZEROED_(weft_frame);
}
WEFT_API_ weft_frame weft_frame_begin_at(weft_stream stream, uint64_t number, uint64_t time_ns) {
  WEFT_RETURN_ZEROED_(weft_frame);
}
WEFT_API_ void weft_frame_end(weft_frame frame) {}
WEFT_API_ void weft_frame_end_at(weft_frame frame, uint64_t time_ns, uint64_t due_ns) {}
WEFT_API_ void weft_frame_drop(weft_frame frame) {}
WEFT_API_ weft_scope weft_frame_scope_begin(weft_frame frame) { WEFT_RETURN_ZEROED_(weft_scope); }
WEFT_API_ weft_frame weft_frame_current(void) { WEFT_RETURN_ZEROED_(weft_frame); }
WEFT_API_ weft_device weft_device_open(const char* name) { WEFT_RETURN_ZEROED_(weft_device); }
WEFT_API_ weft_engine weft_engine_open(weft_device device, const char* name) {
  WEFT_RETURN_ZEROED_(weft_engine);
}
WEFT_API_ weft_task weft_task_create(const char* name) { WEFT_RETURN_ZEROED_(weft_task); }
WEFT_API_ weft_task weft_task_create_as(const char* name, weft_task_kind kind) {
  WEFT_RETURN_ZEROED_(weft_task);
}
WEFT_API_ void weft_task_add_frame(weft_task task, weft_frame frame) {}
WEFT_API_ void weft_task_depend(weft_task task, weft_task after) {}
WEFT_API_ void weft_task_submit(weft_task task, weft_device device) {}
WEFT_API_ void weft_task_start(weft_task task, weft_engine engine) {}
WEFT_API_ void weft_task_finish(weft_task task, weft_engine engine) {}
WEFT_API_ void weft_task_wait(weft_task task) {}
WEFT_API_ void weft_task_done(weft_task task) {}
WEFT_API_ void weft_task_release(weft_task task) {}
WEFT_API_ weft_scope weft_task_scope_begin(weft_task task) { WEFT_RETURN_ZEROED_(weft_scope); }
WEFT_API_ void weft_stall_begin(weft_task task, weft_engine engine, weft_stall_kind kind) {}
WEFT_API_ void weft_stall_end(weft_task task, weft_engine engine, weft_stall_kind kind) {}
WEFT_API_ weft_clock weft_clock_open(const char* name, uint64_t ticks_per_second, unsigned bits) {
  WEFT_RETURN_ZEROED_(weft_clock);
}
WEFT_API_ weft_clock weft_clock_host(void) { WEFT_RETURN_ZEROED_(weft_clock); }
WEFT_API_ void weft_clock_sync(weft_clock clock, uint64_t before_ns, uint64_t ticks,
                               uint64_t after_ns) {}
WEFT_API_ void weft_task_run_at(weft_task task, weft_engine engine, weft_clock clock,
                                uint64_t start_ticks, uint64_t finish_ticks) {}
WEFT_API_ void weft_stall_at(weft_task task, weft_engine engine, weft_stall_kind kind,
                             weft_clock clock, uint64_t begin_ticks, uint64_t end_ticks) {}
WEFT_API_ bool weft_event_enabled(const char* category, const char* name) { return false; }
WEFT_API_ bool weft_log_enabled(const char* source, weft_level level) { return false; }
WEFT_API_ weft_scope weft_scope_begin(const char* category, const char* name, const weft_arg* args,
                                      unsigned count) {
  WEFT_RETURN_ZEROED_(weft_scope);
}
WEFT_API_ void weft_instant(const char* category, const char* name, const weft_arg* args,
                            unsigned count) {}
WEFT_API_ void weft_counter(const char* category, const char* name, int64_t value) {}
WEFT_API_ void weft_counter_double(const char* category, const char* name, double value) {}
WEFT_API_ void weft_log(const char* source, weft_level level, const char* message) {}
WEFT_API_ void weft_task_args(weft_task task, const weft_arg* args, unsigned count) {}
WEFT_API_ void weft_slice_at(weft_task task, weft_engine engine, weft_clock clock,
                             uint64_t begin_ticks, uint64_t end_ticks, const char* category,
                             const char* name, const weft_arg* args, unsigned count) {}
WEFT_API_ void weft_thread_slice_at(uint32_t tid, weft_frame frame, weft_clock clock,
                                    uint64_t begin_ticks, uint64_t end_ticks, const char* category,
                                    const char* name, const weft_arg* args, unsigned count) {}
WEFT_API_ weft_span weft_span_begin(const char* category, const char* name, const weft_arg* args,
                                    unsigned count) {
  WEFT_RETURN_ZEROED_(weft_span);
}
WEFT_API_ void weft_span_end(weft_span span) {}
WEFT_API_ weft_task weft_task_enqueue(const weft_command* command) {
  WEFT_RETURN_ZEROED_(weft_task);
}
WEFT_API_ void weft_tasks_reach(const weft_task* tasks, unsigned count, unsigned stages) {}
WEFT_API_ void weft_tasks_run_at(const weft_run* runs, unsigned count, weft_engine engine,
                                 weft_clock clock) {}
WEFT_API_ void weft_events_missed(uint64_t begin_ns, uint64_t end_ns) {}
WEFT_API_ void weft_deferral_begin(void) {}
WEFT_API_ void weft_deferral_end(void) {}
WEFT_API_ void weft_trigger(const char* reason) {}
WEFT_API_ bool weft_start(const char* output) { return false; }
WEFT_API_ bool weft_stop(void) { return false; }
WEFT_API_ unsigned weft_snapshot(void) { return 0; }
WEFT_API_ unsigned weft_rotate(void) { return 0; }
WEFT_API_ int weft_site_decide_(weft_site_* site) { return 0; }
WEFT_API_ weft_scope weft_begin_(const weft_site_* site) { WEFT_RETURN_ZEROED_(weft_scope); }
WEFT_API_ weft_scope weft_begin_args_(const weft_site_* site, const uint64_t* values,
                                      unsigned shape) {
  WEFT_RETURN_ZEROED_(weft_scope);
}
WEFT_API_ void weft_instant_(const weft_site_* site, const uint64_t* values, unsigned shape) {}
WEFT_API_ void weft_counter_(const weft_site_* site, int64_t value) {}
WEFT_API_ void weft_counter_double_(const weft_site_* site, double value) {}
WEFT_API_ void weft_task_args_(const weft_site_* site, weft_task task, const uint64_t* values,
                               unsigned shape) {}
WEFT_API_ void weft_slice_at_(const weft_site_* site, weft_task task, weft_engine engine,
                              weft_clock clock, uint64_t begin_ticks, uint64_t end_ticks,
                              const uint64_t* values, unsigned shape) {}
WEFT_API_ void weft_thread_slice_at_(const weft_site_* site, uint32_t tid, weft_frame frame,
                                     weft_clock clock, uint64_t begin_ticks, uint64_t end_ticks,
                                     const uint64_t* values, unsigned shape) {}

WEFT_EXTERN_C_END_

#pragma GCC diagnostic pop

#endif /* WEFT_DETAIL_DISABLED_H_ */
