/* Weft on a device's own cores, for C99 with GNU extensions and C++11. Compile weft_firmware.c with
 * it, and write weft_port.h; docs/firmware.md is the manual.
 *
 * It needs no heap, libc or atomic instruction. Calls are safe in interrupts, never wait, and do
 * nothing on a core that has not started. Names that end in an underscore are not for direct use.
 */
#ifndef WEFT_FIRMWARE_H_
#define WEFT_FIRMWARE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Starting ---- */

typedef struct weft_region {
  void* memory; /* that the host can map; aligned to 128 bytes */
  uint32_t bytes;
  uint32_t cores;      /* they share it equally; 1 to 1024 */
  const char* name;    /* as the host's runtime gives it to weft_device_open; 31 bytes are kept */
  const char* version; /* of the firmware; 55 bytes are kept */
  uint64_t ticks_per_second;
  uint32_t timer_bits; /* 16 to 64 */
} weft_region;

/* Before any core starts: after each reset, and after none has polled for half a wrap of the timer.
 * It keeps what the region holds. False if a field is out of range. */
bool weft_region_init(const weft_region* region);

typedef enum weft_role { WEFT_ROLE_MANAGER, WEFT_ROLE_COMPUTE } weft_role;

/* On each core, also after it has lost power. `number` is its place in the region, and 15 bytes of
 * `name` are kept. False if its share has no room for its names and 6 KiB more, if the section
 * weft_sites is misaligned, or if weft_port_core gives it the place of another. */
bool weft_core_start(void* memory, uint32_t number, const char* name, weft_role role);

/* The heartbeat: takes the host's orders, and answers its clock sync. Call it on each core at least
 * twice per wrap of the timer, and 10 times a second; on one of them 100 times or more. */
void weft_poll(void);

/* ---- Events ----
 *
 * Category, name and keys are string literals. Up to 8 arguments may follow the name; they are not
 * evaluated when the event is off.
 */

/* clang-format off */
typedef struct weft_scope { uint32_t depth_; } weft_scope;
/* The host's handles: pass their `id` to the device. */
typedef struct weft_task  { uint64_t id; } weft_task;
typedef struct weft_frame { uint64_t id; } weft_frame;
/* clang-format on */

/* The host can switch the first two. The last leaves no code. */
enum { WEFT_EVENT_ON, WEFT_EVENT_OFF, WEFT_EVENT_ALWAYS, WEFT_EVENT_NEVER };

/* The state of the events that do not give theirs. It may differ from file to file. */
#ifndef WEFT_EVENT_DEFAULT
#define WEFT_EVENT_DEFAULT WEFT_EVENT_ON
#endif

#define WEFT_INT(key, value) ("i" key "\0", 0, (uint64_t)(int64_t)(value))
#define WEFT_DOUBLE(key, value) ("d" key "\0", 0, WEFT_BITS_(value))
#define WEFT_STR(key, value) ("s" key "\0", 1, weft_text_(value))

/* WEFT_SCOPE(category, name, args...): a slice from here to the end of the block. */
#define WEFT_SCOPE(...) WEFT_SCOPE_AS(WEFT_EVENT_DEFAULT, __VA_ARGS__)
/* The same without a block: gives a weft_scope, for one weft_scope_end on the same core. */
#define WEFT_BEGIN(...) WEFT_BEGIN_AS(WEFT_EVENT_DEFAULT, __VA_ARGS__)
/* WEFT_INSTANT(category, name, args...) */
#define WEFT_INSTANT(...) WEFT_INSTANT_AS(WEFT_EVENT_DEFAULT, __VA_ARGS__)
#define WEFT_COUNTER(category, name, value) \
  WEFT_COUNTER_AS(WEFT_EVENT_DEFAULT, category, name, value)
#define WEFT_COUNTER_DOUBLE(category, name, value) \
  WEFT_COUNTER_DOUBLE_AS(WEFT_EVENT_DEFAULT, category, name, value)

/* The same, with a state of their own. */
#define WEFT_SCOPE_AS(...) WEFT_UNTIL_BLOCK_ENDS_(WEFT_BEGIN_AS(__VA_ARGS__))
#define WEFT_BEGIN_AS(state, category, ...) WEFT_EVENT_(WEFT_BEGIN_, state, category, __VA_ARGS__)
#define WEFT_INSTANT_AS(state, category, ...) \
  (void)WEFT_EVENT_(WEFT_INSTANT_, state, category, __VA_ARGS__)
#define WEFT_COUNTER_AS(state, category, name, value) \
  (void)WEFT_EVENT_(WEFT_COUNTER_, state, category, name, ("", 0, (uint64_t)(int64_t)(value)))
#define WEFT_COUNTER_DOUBLE_AS(state, category, name, value) \
  (void)WEFT_EVENT_(WEFT_COUNTER_DOUBLE_, state, category, name, ("", 0, WEFT_BITS_(value)))

/* Ends a scope of any kind, and those still open inside it. */
void weft_scope_end(weft_scope scope);

typedef enum weft_level {
  WEFT_VERBOSE = 1,
  WEFT_DEBUG,
  WEFT_INFO,
  WEFT_WARNING,
  WEFT_ERROR,
  WEFT_FATAL
} weft_level;

/* WEFT_LOG(source, level, format, values...): printf's formats, applied on the host. */
#define WEFT_LOG(source, level, ...) (void)WEFT_LOG_AT_(source, level, __VA_ARGS__)

/* ---- Tasks. The engine is this core. ---- */

/* For work that no host submitted. */
weft_task weft_task_create(const char* name);
/* Names a host's task, for a trace that has only the device's side. */
void weft_task_set_name(weft_task task, const char* name);

void weft_task_start(weft_task task);
void weft_task_finish(weft_task task);

/* Scopes are that task's operators, or work for that frame, until the end of the block. */
#define WEFT_TASK_SCOPE(task) WEFT_UNTIL_BLOCK_ENDS_(weft_task_scope_begin(task))
#define WEFT_FRAME_SCOPE(frame) WEFT_UNTIL_BLOCK_ENDS_(weft_frame_scope_begin(frame))
weft_scope weft_task_scope_begin(weft_task task);
weft_scope weft_frame_scope_begin(weft_frame frame);

typedef enum weft_stall_kind {
  WEFT_STALL_MEMORY,
  WEFT_STALL_STREAM,
  WEFT_STALL_LOCK
} weft_stall_kind;

/* A run makes no progress between these two. */
void weft_stall_begin(weft_task task, weft_stall_kind kind);
void weft_stall_end(weft_task task, weft_stall_kind kind);

/* ---- What the macros expand to ---- */

enum { WEFT_BEGIN_ = 16, WEFT_INSTANT_ = 21, WEFT_COUNTER_, WEFT_COUNTER_DOUBLE_, WEFT_LOG_ };
/* The gates before this one are for tasks, and for each kind of stall. */
enum { WEFT_FIRST_SITE_ = 4, WEFT_MAX_DEPTH_ = 16 };

/* One use of a macro. The linker gathers them, so the host knows of those that have not run. */
typedef struct weft_site_ {
  const char* category;
  const char* name;
  const char* keys; /* per argument: a type letter, the key and a NUL */
  uintptr_t traits; /* the record's type, and above its 8 bits the state */
} weft_site_;

extern const weft_site_ __start_weft_sites[] __attribute__((visibility("hidden")));

/* Writes one ring of chunks. Sizes are powers of two where that saves instructions. */
typedef struct weft_lane_ {
  uint64_t* next;
  uintptr_t end;
  uint64_t* records; /* of the open chunk */
  uintptr_t epoch;
  uint64_t* slots;
  uint32_t slot_count;
} __attribute__((aligned(8 * sizeof(void*)))) weft_lane_;

typedef struct weft_core_ {
  weft_lane_ lanes[2]; /* the trace, and the logs that are followed live */
  uint8_t* gates;      /* by id: twice the lowest level that is recorded, plus the lane */
  uintptr_t depth;
  uint64_t time; /* the timer, widened to 64 bits */
  uint64_t timer_mask;
  uint64_t last_task;
  char* area;
  uint32_t key;
  uint32_t number;
  uint32_t most_slots;
  bool waits_for_host;
  struct {
    uint64_t head;
    uint64_t time;
  } open[WEFT_MAX_DEPTH_];
  uint64_t subjects[WEFT_MAX_DEPTH_];
} __attribute__((aligned(sizeof(void*) == 8 ? 1024 : 128))) weft_core_;

extern weft_core_ weft_cores_[WEFT_PORT_CORES] __attribute__((visibility("hidden")));

/* `head` is the low half of the record's first word. */
weft_scope weft_record_(weft_core_* core, weft_lane_* lane, uintptr_t head, const uint64_t* values);
weft_scope weft_record_with_text_(weft_core_* core, weft_lane_* lane, uintptr_t head,
                                  const uint64_t* values);

/* With registers of 64 bits, a few values go in those. */
#if UINTPTR_MAX > UINT32_MAX
weft_scope weft_begin_0_(weft_core_* core, uintptr_t head);
weft_scope weft_begin_1_(weft_core_* core, uintptr_t head, uint64_t a);
weft_scope weft_begin_2_(weft_core_* core, uintptr_t head, uint64_t a, uint64_t b);
void weft_event_0_(weft_core_* core, weft_lane_* lane, uintptr_t head);
void weft_event_1_(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a);
void weft_event_2_(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a, uint64_t b);
void weft_event_3_(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a, uint64_t b,
                   uint64_t c);
#endif

#ifdef __cplusplus
}
#endif

#define WEFT_INLINE_ static inline __attribute__((always_inline, unused))

WEFT_INLINE_ uintptr_t weft_id_(const weft_site_* site) {
  return ((uintptr_t)site - ((uintptr_t)__start_weft_sites - WEFT_FIRST_SITE_ * sizeof *site)) /
         sizeof *site;
}

WEFT_INLINE_ bool weft_is_on_(const weft_core_* core, uintptr_t id, unsigned level) {
  /* An interrupt may have changed it. */
  __asm__ volatile("" ::: "memory");
  return core->gates != NULL && core->gates[id] <= 2 * level + 1;
}

/* The compiler keeps one of these calls. */
WEFT_INLINE_ weft_scope weft_write_(weft_core_* core, unsigned type, uintptr_t id, unsigned count,
                                    bool may_have_text, const uint64_t* values) {
  const uintptr_t head = type | count << 8 | id << 16;
  weft_lane_* const lane = &core->lanes[type == WEFT_LOG_ ? core->gates[id] & 1 : 0];
  if (may_have_text) return weft_record_with_text_(core, lane, head, values);
#if UINTPTR_MAX > UINT32_MAX
  const weft_scope none = {0};
  if (type >= WEFT_INSTANT_ && count <= 3) {
    if (count == 0) weft_event_0_(core, lane, head);
    if (count == 1) weft_event_1_(core, lane, head, values[0]);
    if (count == 2) weft_event_2_(core, lane, head, values[0], values[1]);
    if (count == 3) weft_event_3_(core, lane, head, values[0], values[1], values[2]);
    return none;
  }
  if (count == 0) return weft_begin_0_(core, head);
  if (count == 1) return weft_begin_1_(core, head, values[0]);
  if (count == 2) return weft_begin_2_(core, head, values[0], values[1]);
#endif
  return weft_record_(core, lane, head, values);
}

WEFT_INLINE_ void weft_block_end_(const weft_scope* scope) {
  if (scope->depth_ != 0) weft_scope_end(*scope);
}

WEFT_INLINE_ uint64_t weft_text_(const char* text) { return (uintptr_t)text; }

__attribute__((format(printf, 1, 2), unused)) static inline void weft_check_(const char* format,
                                                                             ...) {
  (void)format;
}

/* clang-format off */
#define WEFT_JOIN_(a, b) WEFT_JOIN_NOW_(a, b)
#define WEFT_JOIN_NOW_(a, b) a##b
#define WEFT_FIRST_(...) WEFT_FIRST_OF_(__VA_ARGS__, ~)
#define WEFT_FIRST_OF_(first, ...) first

/* These work on "name, args...". */
#define WEFT_COUNT_(...) WEFT_TENTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define WEFT_TENTH_(name, a, b, c, d, e, f, g, h, tenth, ...) tenth
#define WEFT_EACH_(F, ...) WEFT_JOIN_(WEFT_JOIN_(WEFT_EACH_, WEFT_COUNT_(__VA_ARGS__)), _)(F, __VA_ARGS__)
/* NOLINTBEGIN(bugprone-macro-parentheses): these build lists, not expressions. */
#define WEFT_EACH_0_(F, name)
#define WEFT_EACH_1_(F, name, a) F(a)
#define WEFT_EACH_2_(F, name, a, ...) F(a) WEFT_EACH_1_(F, ~, __VA_ARGS__)
#define WEFT_EACH_3_(F, name, a, ...) F(a) WEFT_EACH_2_(F, ~, __VA_ARGS__)
#define WEFT_EACH_4_(F, name, a, ...) F(a) WEFT_EACH_3_(F, ~, __VA_ARGS__)
#define WEFT_EACH_5_(F, name, a, ...) F(a) WEFT_EACH_4_(F, ~, __VA_ARGS__)
#define WEFT_EACH_6_(F, name, a, ...) F(a) WEFT_EACH_5_(F, ~, __VA_ARGS__)
#define WEFT_EACH_7_(F, name, a, ...) F(a) WEFT_EACH_6_(F, ~, __VA_ARGS__)
#define WEFT_EACH_8_(F, name, a, ...) F(a) WEFT_EACH_7_(F, ~, __VA_ARGS__)
#define WEFT_KEY_(arg) WEFT_KEY_OF_ arg
#define WEFT_IS_TEXT_(arg) WEFT_TEXT_OF_ arg
#define WEFT_VALUE_(arg) WEFT_VALUE_OF_ arg
#define WEFT_KEY_OF_(key, is_text, value) key
#define WEFT_TEXT_OF_(key, is_text, value) + is_text
#define WEFT_VALUE_OF_(key, is_text, value) value,

/* A log's values are widened by their types. Only its format says if a pointer is to text. */
#ifdef __cplusplus
template <typename T> uint64_t weft_word_(T* value) { return (uintptr_t)value; }
template <typename T> uint64_t weft_word_(T value) { return (uint64_t)value; }
template <typename = void> uint64_t weft_bits_(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}
inline uint64_t weft_word_(double value) { return weft_bits_(value); }
inline uint64_t weft_word_(float value) { return weft_bits_(value); }
template <size_t count> const uint64_t* weft_array_(const uint64_t (&words)[count]) { return words; }
#define WEFT_BITS_(value) weft_bits_(value)
#define WEFT_IS_POINTER_(value) + (sizeof(weft_kind_(value)) == 2)
template <typename T> int16_t weft_kind_(T*);
template <typename T> int8_t weft_kind_(T);
#define WEFT_WORD_(value) weft_word_(value),
#define WEFT_ARRAY_(...) weft_array_({__VA_ARGS__})
#if !defined(__clang__) && __GNUC__ < 14
/* It would put the site in another section, without a word. */
#define WEFT_NO_TEMPLATE_                                                         \
  static_assert(__PRETTY_FUNCTION__[sizeof __PRETTY_FUNCTION__ - 2] != ']',       \
                "with this GCC, a template must call a plain function for its event");
#endif
#define WEFT_NO_JUMP_PAST_(id)
#else
#define WEFT_BITS_(value) (((union { double real; uint64_t bits; }){(double)(value)}).bits)
#define WEFT_IS_(class, value) (__builtin_classify_type(value) == class)
#define WEFT_IF_(class, value) __builtin_choose_expr(WEFT_IS_(class, value), value, 0)
#define WEFT_IS_POINTER_(value) + WEFT_IS_(5, value)
#define WEFT_WORD_(value)                                                           \
  __builtin_choose_expr(WEFT_IS_(8, value), WEFT_BITS_(WEFT_IF_(8, value)),         \
  __builtin_choose_expr(WEFT_IS_(5, value), (uint64_t)(uintptr_t)WEFT_IF_(5, value), \
                        (uint64_t)__builtin_choose_expr(WEFT_IS_(5, value), 0, value))),
#define WEFT_ARRAY_(...) ((const uint64_t[]){__VA_ARGS__})
/* GCC lets goto and switch jump past a cleanup variable, and then cleans up garbage. It refuses
 * to jump past a variably modified type, which costs nothing. */
#define WEFT_NO_JUMP_PAST_(id)                                                             \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"")               \
  typedef char WEFT_JOIN_(weft_put_this_scope_in_braces_, id)[1 + weft_text_(NULL)]        \
      __attribute__((unused));                                                             \
  _Pragma("GCC diagnostic pop")
#endif

#ifndef WEFT_NO_TEMPLATE_
#define WEFT_NO_TEMPLATE_
#endif

#define WEFT_UNTIL_BLOCK_ENDS_(scope)                   \
  WEFT_NO_JUMP_PAST_(__COUNTER__)                       \
  const weft_scope WEFT_JOIN_(weft_scope_, __COUNTER__) \
      __attribute__((cleanup(weft_block_end_), unused)) = (scope)

#define WEFT_SITE_(type, state, category, name, keys, level, count, may_have_text, values)      \
  __extension__({                                                                               \
    WEFT_NO_TEMPLATE_                                                                           \
    static const weft_site_ weft_here_                                                          \
        __attribute__((section("weft_sites"), aligned(sizeof(void*)))) = {                      \
            "" category, "" name, "" keys, (unsigned)(type) | (unsigned)(state) << 8};          \
    weft_core_* const weft_self_ = &weft_cores_[weft_port_core()];                              \
    const unsigned weft_level_ = (unsigned)(level);                                             \
    const weft_scope weft_none_ = {0};                                                          \
    (state) != WEFT_EVENT_NEVER && weft_is_on_(weft_self_, weft_id_(&weft_here_), weft_level_)        \
        ? weft_write_(weft_self_, type, weft_id_(&weft_here_), count, (may_have_text) != 0,    \
                       values)                                                                  \
        : weft_none_;                                                                           \
  })

#define WEFT_EVENT_(type, state, category, ...)                                                 \
  WEFT_SITE_(type, state, category, WEFT_FIRST_(__VA_ARGS__),                                   \
             WEFT_EACH_(WEFT_KEY_, __VA_ARGS__), 1, WEFT_COUNT_(__VA_ARGS__),                   \
             0 WEFT_EACH_(WEFT_IS_TEXT_, __VA_ARGS__),                                          \
             WEFT_JOIN_(WEFT_JOIN_(WEFT_VALUES_, WEFT_ANY_(__VA_ARGS__)), _)(__VA_ARGS__))
#define WEFT_ANY_(...) WEFT_TENTH_(__VA_ARGS__, 1, 1, 1, 1, 1, 1, 1, 1, 0, ~)
#define WEFT_VALUES_0_(...) NULL
#define WEFT_VALUES_1_(...) WEFT_ARRAY_(WEFT_EACH_(WEFT_VALUE_, __VA_ARGS__))

#define WEFT_LOG_AT_(source, level, ...)                                                        \
  WEFT_SITE_(WEFT_LOG_, WEFT_EVENT_DEFAULT == WEFT_EVENT_NEVER ? WEFT_EVENT_NEVER : WEFT_EVENT_ON, source,              \
             WEFT_FIRST_(__VA_ARGS__), "", (0 ? weft_check_(__VA_ARGS__) : (void)0, level),     \
             1 + WEFT_COUNT_(__VA_ARGS__), 0 WEFT_EACH_(WEFT_IS_POINTER_, __VA_ARGS__),         \
             WEFT_ARRAY_(weft_level_, WEFT_EACH_(WEFT_WORD_, __VA_ARGS__)))
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif /* WEFT_FIRMWARE_H_ */
