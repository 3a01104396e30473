/* binding SCENARIO: uses no macro of the API, as a language binding does. Built with
 * LIBRARY, it links nothing of Weft, and finds each function in that file. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

#ifdef LIBRARY
static void* library;
#define WEFT(name) ((__typeof__(weft_##name)*)dlsym(library, "weft_" #name))
#else
#define WEFT(name) weft_##name
#endif

static weft_arg integer(const char* key, int64_t value) {
  const weft_arg arg = {key, WEFT_ARG_INT, {value}};
  return arg;
}

static weft_span begin_span(const char* name, int64_t number) {
  const weft_arg arg = integer("number", number);
  return WEFT(span_begin)("net", name, &arg, 1);
}

static void* end_span(void* span) {
  WEFT(span_end)(*(weft_span*)span);
  return NULL;
}

static void on_other_thread(void* (*work)(void*), void* data) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, data) != 0) abort();
  pthread_join(thread, NULL);
}

static void events(void) {
  char key[] = "rows";
  weft_arg args[] = {
      integer(key, -224), {"scale", WEFT_ARG_DOUBLE, {0}}, {"as", WEFT_ARG_STR, {0}}};
  args[1].value.d = 0.5;
  args[2].value.s = "nhwc";
  errno = EDOM;
  const weft_scope outer = WEFT(scope_begin)("dnn", "infer", args, 3);
  const weft_flow flow = WEFT(flow_begin)();
  memcpy(key, "cols", sizeof key);
  WEFT(instant)("io", "vsync", args, 1);
  WEFT(counter)("mem", "bytes", 4096);
  WEFT(counter_double)("mem", "share", 0.25);
  WEFT(log)("app", WEFT_WARNING, "100%s %n");
  WEFT(log)("app", WEFT_DEBUG, "unasked");
  WEFT(scope_end)(outer);
  const weft_scope next = WEFT(scope_begin)("dnn", "infer", args, 2);
  WEFT(flow_end)(flow);
  WEFT(scope_end)(next);

  const weft_task task = WEFT(task_create)("conv");
  const weft_engine core = WEFT(engine_open)(WEFT(device_open)("npu"), "core");
  const weft_clock clock = WEFT(clock_host)();
  const weft_frame none = {0, 0};
  const uint32_t tid = (uint32_t)syscall(SYS_gettid);
  const uint64_t now = WEFT(now_ns)();
  WEFT(task_args)(task, args + 2, 1);
  WEFT(slice_at)(task, core, clock, now + 1000, now + 1300, "npu", "dma", args + 1, 1);
  WEFT(thread_slice_at)(tid, none, clock, now + 2000, now + 2700, "dnn", "told", args, 1);
  if (errno != EDOM) abort();
}

static void odd_arguments(void) {
  static char long_text[2000];
  char keys[20][100];
  weft_arg args[20];
  for (int i = 0; i < 20; ++i) {
    snprintf(keys[i], sizeof keys[i], "%02d%080d", i, 0);
    args[i] = integer(keys[i], i);
  }
  WEFT(scope_end)(WEFT(scope_begin)("t", "sixteen", args, 16));
  WEFT(scope_end)(WEFT(scope_begin)("t", "twenty", args, 20));
  memset(long_text, 'x', sizeof long_text - 1);
  for (int i = 0; i < 15; ++i) {
    args[i].type = WEFT_ARG_STR;
    args[i].value.s = long_text;
  }
  WEFT(span_end)(WEFT(span_begin)(long_text, long_text, args, 16));
  WEFT(log)("app", (weft_level)1000, long_text);
  WEFT(log)("off", (weft_level)1000, "");

  const weft_arg nothing = {NULL, WEFT_ARG_STR, {0}};
  const weft_span zeroed = {0, 0, 0};
  WEFT(instant)(NULL, NULL, &nothing, 1);
  WEFT(instant)("t", "no list", NULL, 3);
  WEFT(span_end)(zeroed);
}

static void gates(void) {
  for (int round = 0; round < 3; ++round) {
    WEFT(category_enable)("graph", round != 1);
    printf("%d%d%d%d ", WEFT(event_enabled)("graph", "a"), WEFT(event_enabled)("graph", "b"),
           WEFT(log_enabled)("graph", WEFT_DEBUG), WEFT(log_enabled)("graph", WEFT_INFO));
    const weft_arg arg = integer("round", round);
    WEFT(span_end)(WEFT(span_begin)("graph", "a", &arg, 1));
    WEFT(scope_end)(WEFT(scope_begin)("graph", "b", &arg, 1));
  }
}

static void many_keys(void) {
  for (int i = 0; i < 20000; ++i) {
    char key[20];
    snprintf(key, sizeof key, "key %d", i);
    const weft_arg arg = integer(key, i);
    weft_span span = WEFT(span_begin)("t", "keyed", &arg, 1);
    end_span(&span);
  }
}

static void spans(void) {
  weft_span first = begin_span("first", 1);
  const weft_scope scope = WEFT(scope_begin)("t", "scope", NULL, 0);
  weft_span second = begin_span("second", 2);
  WEFT(scope_end)(scope);
  on_other_thread(end_span, &first);
  begin_span("endless", 3);
  on_other_thread(end_span, &second);
  WEFT(instant)("t", "last", NULL, 0);
}

static void forks(void) {
  weft_span shared = begin_span("shared", 1);
  weft_span handed = begin_span("handed", 2);
  if (fork() == 0) {
    end_span(&shared);
    end_span(&handed);
    begin_span("child", 3);
    _exit(0);
  }
  wait(NULL);
  weft_span own = begin_span("parent", 4);
  end_span(&own);
  end_span(&shared);
}

static void* outlast_flood(void* span) {
  weft_span own = begin_span("begin gone", 1);
  end_span(span);
  const weft_arg arg = integer("n", 0);
  for (int i = 0; i < 100000; ++i) WEFT(instant)("t", "flood", &arg, 1);
  return end_span(&own);
}

/* A quiet thread keeps its chunk, while a busy one overwrites its own. */
static void flood(void) {
  weft_span span = begin_span("end gone", 2);
  on_other_thread(outlast_flood, &span);
}

static void parts(void) {
  weft_span span = begin_span("long", 1);
  if (WEFT(rotate)() != 1) abort();
  on_other_thread(end_span, &span);
}

static void hand_out(void) {
  const weft_span span = begin_span("foreign", 1);
  fwrite(&span, sizeof span, 1, stdout);
}

/* Its own first name has the id that the span's name had. */
static void take_over(void) {
  WEFT(instant)("t", "own", NULL, 0);
  weft_span span;
  if (fread(&span, sizeof span, 1, stdin) == 1) end_span(&span);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"events", events},     {"odd_arguments", odd_arguments},
                   {"gates", gates},       {"many_keys", many_keys},
                   {"spans", spans},       {"forks", forks},
                   {"flood", flood},       {"parts", parts},
                   {"hand_out", hand_out}, {"take_over", take_over}};
#ifdef LIBRARY
  library = dlopen(LIBRARY, RTLD_NOW);
  if (library == NULL) abort();
#endif
  for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; ++i) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    scenarios[i].run();
    return 0;
  }
  return 2;
}
