/* One of every kind of event, as C and as C++. tests/data/v1.region.gz is a dump of it. */
#include <weft/firmware.h>

static int evaluations;

static int evaluated(void) { return ++evaluations; }

static void log_values(void) {
  static const char kUnended[3] = {'a', 'b', 'c'};
  const uint8_t small = 200;
  WEFT_LOG("boot", WEFT_INFO, "plain");
  WEFT_LOG("boot", WEFT_DEBUG, "hidden %d", evaluated());
  WEFT_LOG("boot", WEFT_WARNING, "%d %u %x %hhu %c %lld %.2f", -5, 4000000000U, -1, small, 'z',
           -5000000000LL, 2.5F);
  WEFT_LOG("dma", WEFT_ERROR, "100%% %s %.3s %*.*s %p", "text", kUnended, 4, 2, kUnended,
           (const void*)0x10);
}

void tour(void) {
  const weft_task task = weft_task_create("job");
  weft_task_start(task);
  {
    WEFT_TASK_SCOPE(task);
    WEFT_SCOPE("op", "outer", WEFT_INT("rows", -3), WEFT_STR("layout", "nhwc"),
               WEFT_DOUBLE("gain", 0.5));
    weft_stall_begin(task, WEFT_STALL_STREAM);
    weft_stall_end(task, WEFT_STALL_STREAM);
    const weft_scope inner = WEFT_BEGIN("op", "inner");
    weft_scope_end(inner);
  }
  weft_task_finish(task);

  WEFT_INSTANT("io", "on");
  WEFT_INSTANT_AS(WEFT_EVENT_OFF, "io", "off", WEFT_INT("n", evaluated()));
  WEFT_INSTANT_AS(WEFT_EVENT_ALWAYS, "io", "always");
  WEFT_INSTANT_AS(WEFT_EVENT_NEVER, "io", "never", WEFT_INT("n", evaluated()));
  WEFT_COUNTER_DOUBLE("power", "volts", 0.75);
  log_values();
  WEFT_COUNTER("tour", "evaluations", evaluations);
  evaluations = 0;
}
