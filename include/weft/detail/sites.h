/* What the macros of weft.h expand to. Programs have this compiled in, so the layout of a site,
 * the meaning of a gate and these functions never change. */
#ifndef WEFT_DETAIL_SITES_H_
#define WEFT_DETAIL_SITES_H_

WEFT_EXTERN_C_BEGIN_

enum { WEFT_SITE_EVENT_, WEFT_SITE_LOG_, WEFT_SITE_DYNAMIC_, WEFT_SITE_TASK_ARGS_ };

/* One use of a macro. The library keeps no pointer to it, so its code may be unloaded. */
typedef struct weft_site_ {
  /* The lowest level that is recorded here; events other than logs have level 1. Zero means not
   * decided yet. It lies in memory that the recorder can write. */
  const char* gate;
  uint32_t id;
  uint32_t kind;
  const char* category;
  const char* name; /* of a log: the format */
  const char* keys; /* per argument: a type letter, the key and a NUL */
} weft_site_;

/* Set beside the count of values when one of them points to a string. */
enum { WEFT_HAS_TEXT_ = 0x100 };

WEFT_API_ int weft_site_decide_(weft_site_* site);
WEFT_API_ weft_scope weft_begin_(const weft_site_* site);
WEFT_API_ weft_scope weft_begin_args_(const weft_site_* site, const uint64_t* values,
                                      unsigned shape);
WEFT_API_ void weft_instant_(const weft_site_* site, const uint64_t* values, unsigned shape);
WEFT_API_ void weft_counter_(const weft_site_* site, int64_t value);
WEFT_API_ void weft_counter_double_(const weft_site_* site, double value);
WEFT_API_ void weft_task_args_(const weft_site_* site, weft_task task, const uint64_t* values,
                               unsigned shape);
WEFT_API_ void weft_slice_at_(const weft_site_* site, weft_task task, weft_engine engine,
                              weft_clock clock, uint64_t begin_ticks, uint64_t end_ticks,
                              const uint64_t* values, unsigned shape);
WEFT_API_ void weft_thread_slice_at_(const weft_site_* site, uint32_t tid, weft_frame frame,
                                     weft_clock clock, uint64_t begin_ticks, uint64_t end_ticks,
                                     const uint64_t* values, unsigned shape);
#ifdef WEFT_DISABLE
void weft_log_(const weft_site_* site, int level, const char* format, ...) /* never called */
#else
WEFT_API_ void weft_log_(const weft_site_* site, int level, const char* format, ...)
#endif
    __attribute__((format(printf, 3, 4)));

WEFT_EXTERN_C_END_

WEFT_INLINE_ bool weft_site_on_(weft_site_* site, int level) {
  const char gate =
      __atomic_load_n(__atomic_load_n(&site->gate, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
  if (__builtin_expect(gate > level, 1)) return false;
  return __builtin_expect(gate != 0, 1) || weft_site_decide_(site) <= level;
}

WEFT_INLINE_ bool weft_site_named_on_(weft_site_* site, const char* category, const char* name) {
  site->category = category;
  site->name = name;
  return weft_site_decide_(site) <= 1;
}

WEFT_INLINE_ weft_scope weft_no_scope_(void) {
  const weft_scope none = {0};
  return none;
}

WEFT_INLINE_ void weft_block_end_(const weft_scope* scope) {
  if (scope->id_ != 0) weft_scope_end(*scope);
}

WEFT_INLINE_ uint64_t weft_int_(int64_t value) { return WEFT_CAST_(uint64_t, value); }

WEFT_INLINE_ uint64_t weft_double_(double value) {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

WEFT_INLINE_ uint64_t weft_text_(const char* value) {
  uintptr_t address;
  __builtin_memcpy(&address, WEFT_CAST_(const void*, &value), sizeof address);
  return address;
}

/* clang-format off */
#define WEFT_JOIN_(a, b) WEFT_JOIN_NOW_(a, b)
#define WEFT_JOIN_NOW_(a, b) a##b
#define WEFT_FIRST_(...) WEFT_FIRST_OF_(__VA_ARGS__, ~)
#define WEFT_FIRST_OF_(first, ...) first

/* The rest work on "name, args...", which is never empty, as ISO C requires. */
#define WEFT_COUNT_(...) WEFT_TENTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define WEFT_TENTH_(name, a, b, c, d, e, f, g, h, tenth, ...) tenth
#define WEFT_EACH_(F, ...) WEFT_JOIN_(WEFT_JOIN_(WEFT_EACH_, WEFT_COUNT_(__VA_ARGS__)), _)(F, __VA_ARGS__)
/* NOLINTBEGIN(bugprone-macro-parentheses): these build lists, not expressions. */
#define WEFT_EACH_0_(F, name)
#define WEFT_EACH_1_(F, name, a) F a
#define WEFT_EACH_2_(F, name, a, ...) F a WEFT_EACH_1_(F, ~, __VA_ARGS__)
#define WEFT_EACH_3_(F, name, a, ...) F a WEFT_EACH_2_(F, ~, __VA_ARGS__)
#define WEFT_EACH_4_(F, name, a, ...) F a WEFT_EACH_3_(F, ~, __VA_ARGS__)
#define WEFT_EACH_5_(F, name, a, ...) F a WEFT_EACH_4_(F, ~, __VA_ARGS__)
#define WEFT_EACH_6_(F, name, a, ...) F a WEFT_EACH_5_(F, ~, __VA_ARGS__)
#define WEFT_EACH_7_(F, name, a, ...) F a WEFT_EACH_6_(F, ~, __VA_ARGS__)
#define WEFT_EACH_8_(F, name, a, ...) F a WEFT_EACH_7_(F, ~, __VA_ARGS__)
#define WEFT_KEY_OF_(key, is_text, value) key
#define WEFT_TEXT_OF_(key, is_text, value) + is_text
#define WEFT_VALUE_OF_(key, is_text, value) value,
#define WEFT_KEYS_(...) "" WEFT_EACH_(WEFT_KEY_OF_, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
#define WEFT_SHAPE_(...) \
  (WEFT_COUNT_(__VA_ARGS__) + ((0 WEFT_EACH_(WEFT_TEXT_OF_, __VA_ARGS__)) != 0) * WEFT_HAS_TEXT_)

/* Names and values stay within one expression, so that C++ temporaries outlive the call. */
#ifdef __cplusplus
extern "C++" {
template <unsigned count>
inline const uint64_t* weft_values_(const uint64_t (&values)[count]) { return values; }
}
#define WEFT_VALUES_(...) weft_values_({WEFT_EACH_(WEFT_VALUE_OF_, __VA_ARGS__) 0})
/* C++ would accept a variable here, and keep its first value for ever. */
#define WEFT_CONSTANT_(category, name) \
  constexpr const char* weft_use_DYNAMIC_unless_constant_[] __attribute__((unused)) = {category, name};
#define WEFT_NO_JUMP_PAST_(id)
#else
#define WEFT_VALUES_(...) ((const uint64_t[]){WEFT_EACH_(WEFT_VALUE_OF_, __VA_ARGS__) 0})
#define WEFT_CONSTANT_(category, name)
/* GCC lets goto and switch jump past a cleanup variable, and then cleans up garbage. It refuses
 * to jump past a variably modified type, which costs nothing. */
#define WEFT_NO_JUMP_PAST_(id)                                                    \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"")      \
  typedef char WEFT_JOIN_(weft_put_this_scope_in_braces_, id)[weft_int_(1)]       \
      __attribute__((unused));                                                    \
  _Pragma("GCC diagnostic pop")
#endif

#ifdef WEFT_DISABLE
#define WEFT_SITE_(kind, category, name, keys) \
  WEFT_CONSTANT_(category, name) weft_site_ weft_here_ __attribute__((unused))
#define WEFT_WHEN_(condition) (false && (condition))
#define WEFT_UNTIL_BLOCK_ENDS_(scope) \
  const weft_scope WEFT_JOIN_(weft_scope_, __COUNTER__) __attribute__((unused)) = \
      false ? (scope) : weft_no_scope_()
#else
#define WEFT_SITE_(kind, category, name, keys) \
  WEFT_CONSTANT_(category, name) static weft_site_ weft_here_ = {"", 0, kind, category, name, keys}
#define WEFT_WHEN_(condition) (condition)
#define WEFT_UNTIL_BLOCK_ENDS_(scope)                   \
  WEFT_NO_JUMP_PAST_(__COUNTER__)                       \
  const weft_scope WEFT_JOIN_(weft_scope_, __COUNTER__) \
      __attribute__((cleanup(weft_block_end_), unused)) = (scope)
#endif

#define WEFT_STATIC_SITE_(category, name, keys) WEFT_SITE_(WEFT_SITE_EVENT_, category, name, keys)
#define WEFT_STATIC_ON_(category, name) weft_site_on_(&weft_here_, 1)
#define WEFT_DYNAMIC_SITE_(category, name, keys) \
  weft_site_ weft_here_ = {"", 0, WEFT_SITE_DYNAMIC_, "", "", keys}
#define WEFT_DYNAMIC_ON_(category, name) \
  weft_recording() && weft_site_named_on_(&weft_here_, category, name)

#define WEFT_EVENT_(NAMING, category, name, keys, record, otherwise) \
  __extension__({                                                    \
    NAMING##SITE_(category, name, keys);                             \
    WEFT_WHEN_(NAMING##ON_(category, name)) ? (record) : (otherwise); \
  })

#define WEFT_BEGIN_(NAMING, category, ...)                                         \
  WEFT_EVENT_(NAMING, category, WEFT_FIRST_(__VA_ARGS__), WEFT_KEYS_(__VA_ARGS__), \
              WEFT_COUNT_(__VA_ARGS__) == 0                                        \
                  ? weft_begin_(&weft_here_)                                       \
                  : weft_begin_args_(&weft_here_, WEFT_VALUES_(__VA_ARGS__),       \
                                     WEFT_SHAPE_(__VA_ARGS__)),                    \
              weft_no_scope_())

#define WEFT_INSTANT_(NAMING, category, ...)                                                  \
  WEFT_EVENT_(NAMING, category, WEFT_FIRST_(__VA_ARGS__), WEFT_KEYS_(__VA_ARGS__),            \
              weft_instant_(&weft_here_, WEFT_VALUES_(__VA_ARGS__), WEFT_SHAPE_(__VA_ARGS__)), \
              (void)0)

#define WEFT_COUNTER_(NAMING, category, name, record, type, value) \
  WEFT_EVENT_(NAMING, category, name, "", record(&weft_here_, WEFT_CAST_(type, value)), (void)0)

#define WEFT_SLICE_AT_(task, engine, clock, begin_ticks, end_ticks, category, ...)        \
  WEFT_EVENT_(WEFT_DYNAMIC_, category, WEFT_FIRST_(__VA_ARGS__), WEFT_KEYS_(__VA_ARGS__), \
              weft_slice_at_(&weft_here_, task, engine, clock, begin_ticks, end_ticks,    \
                             WEFT_VALUES_(__VA_ARGS__), WEFT_SHAPE_(__VA_ARGS__)),        \
              (void)0)

#define WEFT_THREAD_SLICE_AT_(tid, frame, clock, begin_ticks, end_ticks, category, ...)   \
  WEFT_EVENT_(WEFT_DYNAMIC_, category, WEFT_FIRST_(__VA_ARGS__), WEFT_KEYS_(__VA_ARGS__), \
              weft_thread_slice_at_(&weft_here_, WEFT_CAST_(uint32_t, tid), frame, clock, \
                                    begin_ticks, end_ticks, WEFT_VALUES_(__VA_ARGS__),    \
                                    WEFT_SHAPE_(__VA_ARGS__)),                            \
              (void)0)

#define WEFT_TASK_ARGS_(...)                                                            \
  __extension__({                                                                       \
    WEFT_SITE_(WEFT_SITE_TASK_ARGS_, "", "", WEFT_KEYS_(__VA_ARGS__));                  \
    if (WEFT_WHEN_(weft_site_on_(&weft_here_, 1)))                                      \
      weft_task_args_(&weft_here_, WEFT_FIRST_(__VA_ARGS__), WEFT_VALUES_(__VA_ARGS__), \
                      WEFT_SHAPE_(__VA_ARGS__));                                        \
  })

#define WEFT_LOG_(source, level, ...)                                 \
  __extension__({                                                     \
    WEFT_SITE_(WEFT_SITE_LOG_, source, WEFT_FIRST_(__VA_ARGS__), ""); \
    const int weft_level_ = WEFT_CAST_(int, level);                   \
    if (WEFT_WHEN_(weft_site_on_(&weft_here_, weft_level_)))          \
      weft_log_(&weft_here_, weft_level_, __VA_ARGS__);               \
  })
/* clang-format on */

#endif /* WEFT_DETAIL_SITES_H_ */
