/* Weft's tracing API, for C99 with GNU extensions and C++17. docs/api.md is the manual.
 *
 * Calls are safe on any thread and in a signal handler, and leave errno alone. Handles are
 * plain values: copy them anywhere, also to other processes. They are valid while tracing is off,
 * and a zeroed one makes a call do nothing. Strings are copied. Names that end in an underscore
 * are not for direct use. -DWEFT_DISABLE compiles everything away.
 */
#ifndef WEFT_WEFT_H_
#define WEFT_WEFT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "detail/linkage.h"

WEFT_EXTERN_C_BEGIN_

/* ---- Handles ---- */

/* clang-format off */
typedef struct weft_scope  { uint64_t id_; } weft_scope;
typedef struct weft_flow   { uint64_t id; } weft_flow;
typedef struct weft_stream { uint64_t id, deadline_ns_; } weft_stream;
typedef struct weft_frame  { uint64_t id, due_ns_; } weft_frame;
typedef struct weft_device { uint64_t id; } weft_device;
typedef struct weft_engine { uint64_t id; } weft_engine;
typedef struct weft_task   { uint64_t id; } weft_task;
typedef struct weft_clock  { uint64_t id; } weft_clock;
typedef struct weft_span   { uint64_t id, begin_ns_, name_; } weft_span;
/* clang-format on */

/* ---- Events ----
 *
 * Category and name are constant strings. Up to 8 arguments may follow the name; they are not
 * evaluated when the event is disabled.
 */

#define WEFT_INT(key, value) ("i" key "\0", 0, weft_int_(WEFT_CAST_(int64_t, value)))
#define WEFT_DOUBLE(key, value) ("d" key "\0", 0, weft_double_(WEFT_CAST_(double, value)))
#define WEFT_STR(key, value) ("s" key "\0", 1, weft_text_(value))

/* WEFT_SCOPE(category, name, args...): a slice from here to the end of the block. */
#define WEFT_SCOPE(category, ...) WEFT_UNTIL_BLOCK_ENDS_(WEFT_BEGIN(category, __VA_ARGS__))

/* The same without a block: gives a weft_scope, for weft_scope_end on the same thread. */
#define WEFT_BEGIN(category, ...) WEFT_BEGIN_(WEFT_STATIC_, category, __VA_ARGS__)

/* Ends a scope of any kind, and those still open inside it. */
WEFT_API_ void weft_scope_end(weft_scope scope);

/* WEFT_INSTANT(category, name, args...) */
#define WEFT_INSTANT(category, ...) WEFT_INSTANT_(WEFT_STATIC_, category, __VA_ARGS__)

#define WEFT_COUNTER(category, name, value) \
  WEFT_COUNTER_(WEFT_STATIC_, category, name, weft_counter_, int64_t, value)
#define WEFT_COUNTER_DOUBLE(category, name, value) \
  WEFT_COUNTER_(WEFT_STATIC_, category, name, weft_counter_double_, double, value)

/* The same, with category and name made at run time. Each use costs a look-up of the two. */
#define WEFT_SCOPE_DYNAMIC(category, ...) \
  WEFT_UNTIL_BLOCK_ENDS_(WEFT_BEGIN_DYNAMIC(category, __VA_ARGS__))
#define WEFT_BEGIN_DYNAMIC(category, ...) WEFT_BEGIN_(WEFT_DYNAMIC_, category, __VA_ARGS__)
#define WEFT_INSTANT_DYNAMIC(category, ...) WEFT_INSTANT_(WEFT_DYNAMIC_, category, __VA_ARGS__)
#define WEFT_COUNTER_DYNAMIC(category, name, value) \
  WEFT_COUNTER_(WEFT_DYNAMIC_, category, name, weft_counter_, int64_t, value)
#define WEFT_COUNTER_DOUBLE_DYNAMIC(category, name, value) \
  WEFT_COUNTER_(WEFT_DYNAMIC_, category, name, weft_counter_double_, double, value)

typedef enum weft_level {
  WEFT_VERBOSE = 1,
  WEFT_DEBUG,
  WEFT_INFO,
  WEFT_WARNING,
  WEFT_ERROR,
  WEFT_FATAL
} weft_level;

/* WEFT_LOG(source, level, format, values...): printf's formats, applied when the trace is read. */
#define WEFT_LOG(source, level, ...) WEFT_LOG_(source, level, __VA_ARGS__)

/* Whether this process is being recorded now. */
WEFT_API_ bool weft_recording(void);

/* Switches a category off, or back to what the capture asks for. */
WEFT_API_ void weft_category_enable(const char* category, bool enabled);

/* A fact about the run, such as the version of a model. It outlasts any ring. */
WEFT_API_ void weft_metadata(const char* key, const char* value);

/* An arrow through the scopes that enclose these calls, on any threads. */
WEFT_API_ weft_flow weft_flow_begin(void);
WEFT_API_ void weft_flow_step(weft_flow flow);
WEFT_API_ void weft_flow_end(weft_flow flow);

/* ---- Frames ---- */

/* Trace time: nanoseconds of CLOCK_BOOTTIME. */
WEFT_API_ uint64_t weft_now_ns(void);

/* The same name is the same stream in any process. A deadline of 0 means none. */
WEFT_API_ weft_stream weft_stream_open(const char* name, uint64_t deadline_ns);

WEFT_API_ weft_frame weft_frame_begin(weft_stream stream, uint64_t number);
/* A frame that began at a given trace time, such as the sensor's. */
WEFT_API_ weft_frame weft_frame_begin_at(weft_stream stream, uint64_t number, uint64_t time_ns);
/* On any thread. */
WEFT_API_ void weft_frame_end(weft_frame frame);
/* For a library that learns only later when a frame ended, or when it had to. Both are trace times.
 * `due_ns` replaces the stream's deadline for this frame, unless it is 0. */
WEFT_API_ void weft_frame_end_at(weft_frame frame, uint64_t time_ns, uint64_t due_ns);
/* Ends a frame that was given up, in place of weft_frame_end. */
WEFT_API_ void weft_frame_drop(weft_frame frame);

/* This thread works for that frame until the end of the block, or until weft_scope_end. */
#define WEFT_FRAME_SCOPE(frame) WEFT_UNTIL_BLOCK_ENDS_(weft_frame_scope_begin(frame))
WEFT_API_ weft_scope weft_frame_scope_begin(weft_frame frame);
/* The frame of this thread's innermost recorded frame scope; zeroed if there is none. */
WEFT_API_ weft_frame weft_frame_current(void);

/* ---- Tasks ---- */

/* The same name is the same device, or engine of it, in any process. */
WEFT_API_ weft_device weft_device_open(const char* name);
WEFT_API_ weft_engine weft_engine_open(weft_device device, const char* name);

typedef enum weft_task_kind { WEFT_TASK_COMPUTE, WEFT_TASK_TRANSFER } weft_task_kind;

/* A task belongs to the enclosing frame scope, if there is one. */
WEFT_API_ weft_task weft_task_create(const char* name);
WEFT_API_ weft_task weft_task_create_as(const char* name, weft_task_kind kind);
/* A batch: the task also works for that frame. */
WEFT_API_ void weft_task_add_frame(weft_task task, weft_frame frame);
/* `task` cannot start until `after` has finished. */
WEFT_API_ void weft_task_depend(weft_task task, weft_task after);
/* WEFT_TASK_ARGS(task, args...): describes a task, with up to 8 arguments. */
#define WEFT_TASK_ARGS(...) WEFT_TASK_ARGS_(__VA_ARGS__)

WEFT_API_ void weft_task_submit(weft_task task, weft_device device);
/* One run on an engine. On any thread; a task may have several. */
WEFT_API_ void weft_task_start(weft_task task, weft_engine engine);
WEFT_API_ void weft_task_finish(weft_task task, weft_engine engine);
/* The host begins to wait. */
WEFT_API_ void weft_task_wait(weft_task task);
/* The host has the result. */
WEFT_API_ void weft_task_done(weft_task task);
WEFT_API_ void weft_task_release(weft_task task);

/* Scopes are that task's operators until the end of the block, or until weft_scope_end. */
#define WEFT_TASK_SCOPE(task) WEFT_UNTIL_BLOCK_ENDS_(weft_task_scope_begin(task))
WEFT_API_ weft_scope weft_task_scope_begin(weft_task task);

typedef enum weft_stall_kind {
  WEFT_STALL_MEMORY,
  WEFT_STALL_STREAM,
  WEFT_STALL_LOCK
} weft_stall_kind;

/* A run makes no progress between these two. */
WEFT_API_ void weft_stall_begin(weft_task task, weft_engine engine, weft_stall_kind kind);
WEFT_API_ void weft_stall_end(weft_task task, weft_engine engine, weft_stall_kind kind);

/* ---- Device time ---- */

/* A device's counter, `bits` wide (8 to 64). The same name is the same clock in any process. */
WEFT_API_ weft_clock weft_clock_open(const char* name, uint64_t ticks_per_second, unsigned bits);
/* The clock whose ticks are weft_now_ns(). It needs no sync. */
WEFT_API_ weft_clock weft_clock_host(void);
/* The device's counter showed `ticks` at some moment between two readings of weft_now_ns().
 * Repeat it, at least twice per wrap of the counter. */
WEFT_API_ void weft_clock_sync(weft_clock clock, uint64_t before_ns, uint64_t ticks,
                               uint64_t after_ns);

/* These report what has happened, less than half a wrap of the counter after its end. */
WEFT_API_ void weft_task_run_at(weft_task task, weft_engine engine, weft_clock clock,
                                uint64_t start_ticks, uint64_t finish_ticks);
WEFT_API_ void weft_stall_at(weft_task task, weft_engine engine, weft_stall_kind kind,
                             weft_clock clock, uint64_t begin_ticks, uint64_t end_ticks);
/* WEFT_SLICE_AT(task, engine, clock, begin_ticks, end_ticks, category, name, args...): a slice on
 * an engine, such as an operator. The task may be zeroed; the names may be made at run time. */
#define WEFT_SLICE_AT(task, engine, clock, begin_ticks, end_ticks, category, ...) \
  WEFT_SLICE_AT_(task, engine, clock, begin_ticks, end_ticks, category, __VA_ARGS__)
/* WEFT_THREAD_SLICE_AT(tid, frame, clock, begin_ticks, end_ticks, category, name, args...): a slice
 * on a thread of this process, such as one from a library's own profile. The thread worked for
 * `frame` meanwhile; if that is zeroed, the frame scopes around the slice count as usual. */
#define WEFT_THREAD_SLICE_AT(tid, frame, clock, begin_ticks, end_ticks, category, ...) \
  WEFT_THREAD_SLICE_AT_(tid, frame, clock, begin_ticks, end_ticks, category, __VA_ARGS__)

/* ---- Functions in place of the macros ----
 *
 * For language bindings. All names and keys may be made at run time.
 */

typedef enum weft_arg_type { WEFT_ARG_INT, WEFT_ARG_DOUBLE, WEFT_ARG_STR } weft_arg_type;

/* An event takes up to 16 of these. */
typedef struct weft_arg {
  const char* key;
  weft_arg_type type;
  union {
    int64_t i;
    double d;
    const char* s;
  } value;
} weft_arg;

/* False if such an event or log would have no effect now, so that its values need not be made. */
WEFT_API_ bool weft_event_enabled(const char* category, const char* name);
WEFT_API_ bool weft_log_enabled(const char* source, weft_level level);

/* Each does what the macro of its name does. The first is WEFT_BEGIN. */
WEFT_API_ weft_scope weft_scope_begin(const char* category, const char* name, const weft_arg* args,
                                      unsigned count);
WEFT_API_ void weft_instant(const char* category, const char* name, const weft_arg* args,
                            unsigned count);
WEFT_API_ void weft_counter(const char* category, const char* name, int64_t value);
WEFT_API_ void weft_counter_double(const char* category, const char* name, double value);
/* The message is no format. */
WEFT_API_ void weft_log(const char* source, weft_level level, const char* message);
WEFT_API_ void weft_task_args(weft_task task, const weft_arg* args, unsigned count);
WEFT_API_ void weft_slice_at(weft_task task, weft_engine engine, weft_clock clock,
                             uint64_t begin_ticks, uint64_t end_ticks, const char* category,
                             const char* name, const weft_arg* args, unsigned count);
WEFT_API_ void weft_thread_slice_at(uint32_t tid, weft_frame frame, weft_clock clock,
                                    uint64_t begin_ticks, uint64_t end_ticks, const char* category,
                                    const char* name, const weft_arg* args, unsigned count);

/* ---- Spans ---- */

/* A slice that is on no thread's stack, such as a request. Spans may overlap in any way. */
WEFT_API_ weft_span weft_span_begin(const char* category, const char* name, const weft_arg* args,
                                    unsigned count);
/* On any thread. */
WEFT_API_ void weft_span_end(weft_span span);

/* ---- Queues of short commands ----
 *
 * These give the same tasks as the calls above, in fewer events.
 */

typedef struct weft_command {
  const char* name;
  weft_task_kind kind;
  /* With 1 to 3, and a global size, it gets the arguments work_items, global_size and local_size.
   */
  unsigned dimensions;
  const size_t* global_size;
  const size_t* local_size; /* NULL if the driver chooses */
  uint64_t bytes;           /* an argument too, unless it is 0 */
  weft_device device;
  weft_task after; /* may be zeroed */
} weft_command;

/* Creates a task, describes it, makes it depend on `after` and submits it. */
WEFT_API_ weft_task weft_task_enqueue(const weft_command* command);

enum { WEFT_STAGE_WAIT = 1, WEFT_STAGE_DONE = 2, WEFT_STAGE_RELEASE = 4 };

/* weft_task_wait, weft_task_done or weft_task_release for each task. Join `stages` with |. */
WEFT_API_ void weft_tasks_reach(const weft_task* tasks, unsigned count, unsigned stages);

typedef struct weft_run {
  weft_task task;
  uint64_t start_ticks, finish_ticks;
} weft_run;

/* weft_task_run_at for each run. */
WEFT_API_ void weft_tasks_run_at(const weft_run* runs, unsigned count, weft_engine engine,
                                 weft_clock clock);

/* ---- Events that a library does not report ---- */

/* It cannot tell all that happened between two trace times. The trace marks that as a loss. */
WEFT_API_ void weft_events_missed(uint64_t begin_ns, uint64_t end_ns);
/* Between these two, it keeps events back to report them later. A file that ends meanwhile, as
 * after a kill, marks them as a loss. Pairs may overlap, and be on any threads. */
WEFT_API_ void weft_deferral_begin(void);
WEFT_API_ void weft_deferral_end(void);

/* ---- Controlling the capture ----
 *
 * All but weft_trigger may wait for the recorder, for seconds at most, and are not for signal
 * handlers.
 */

/* Keeps the ring around this moment as a snapshot. In any other mode, it only marks the moment. */
WEFT_API_ void weft_trigger(const char* reason);

/* Starts to record this process into `output`, or into the default if that is NULL. In a capture
 * that is under way, it starts or resumes that one instead. False if nothing is recorded. */
WEFT_API_ bool weft_start(const char* output);
/* Ends a capture that weft_start began, and returns whether its file is complete. In any other
 * capture, it pauses this process until weft_start. */
WEFT_API_ bool weft_stop(void);

/* These write a numbered file beside the output, such as trace-001.weft, and return its number,
 * or 0. A snapshot copies what has been recorded, and a rotation moves it. */
WEFT_API_ unsigned weft_snapshot(void);
WEFT_API_ unsigned weft_rotate(void);

WEFT_EXTERN_C_END_

#include "detail/sites.h"
#ifdef WEFT_DISABLE
#include "detail/disabled.h"
#endif

#endif /* WEFT_WEFT_H_ */
