/* Every kind of event once, in C. tests/data holds recordings of it. */
#include <weft/weft.h>

static void run_frame(weft_stream camera, weft_device npu, weft_engine core, int number) {
  const weft_frame frame = weft_frame_begin(camera, (uint64_t)number);
  {
    WEFT_FRAME_SCOPE(frame);
    WEFT_SCOPE("dnn", "infer", WEFT_INT("rows", -224), WEFT_DOUBLE("scale", 0.5),
               WEFT_STR("layout", "nhwc"));
    const weft_task copy = weft_task_create_as("copy", WEFT_TASK_TRANSFER);
    const weft_task conv = weft_task_create("conv");
    WEFT_TASK_ARGS(copy, WEFT_INT("bytes", 4096));
    weft_task_depend(conv, copy);
    weft_task_submit(copy, npu);
    weft_task_submit(conv, npu);

    const weft_clock clock = weft_clock_open("npu timer", 1000000000, 32);
    const uint64_t start = weft_now_ns();
    weft_clock_sync(clock, start, (uint32_t)start, start);
    while (weft_now_ns() < start + 20000) {
    }
    const uint32_t ticks = (uint32_t)start + 5000;
    weft_task_run_at(copy, core, clock, ticks, ticks + 9000);
    weft_stall_at(copy, core, WEFT_STALL_MEMORY, clock, ticks + 1000, ticks + 2000);
    WEFT_SLICE_AT(copy, core, clock, ticks + 3000, ticks + 8000, "npu", "dma");

    weft_task_wait(conv);
    weft_task_start(conv, core);
    {
      WEFT_TASK_SCOPE(conv);
      WEFT_SCOPE("dnn", "im2col");
      weft_stall_begin(conv, core, WEFT_STALL_LOCK);
      weft_stall_end(conv, core, WEFT_STALL_LOCK);
    }
    weft_task_finish(conv, core);
    weft_task_done(conv);
    weft_task_release(conv);
  }
  weft_frame_end(frame);
}

int main(void) {
  weft_metadata("model", "tiny-1.2");
  const weft_stream camera = weft_stream_open("camera", 60000000000);
  const weft_device npu = weft_device_open("npu");
  const weft_engine core = weft_engine_open(npu, "core0");

  const weft_scope load = WEFT_BEGIN("app", "load");
  const weft_flow flow = weft_flow_begin();
  WEFT_LOG("app", WEFT_WARNING, "loaded %d layers of %s", 7, "tiny");
  weft_scope_end(load);

  run_frame(camera, npu, core, 0);
  run_frame(camera, npu, core, 1);
  weft_frame_drop(weft_frame_begin(camera, 2));
  weft_frame_end(weft_frame_begin_at(weft_stream_open("sensor", 1000), 7, weft_now_ns() - 5000));

  WEFT_SCOPE_DYNAMIC("app", "report");
  weft_flow_end(flow);
  WEFT_INSTANT("io", "vsync", WEFT_INT("line", 3));
  WEFT_COUNTER("mem", "pool_bytes", 9007199254740993);
  WEFT_COUNTER_DOUBLE("mem", "load", 0.25);
  return 0;
}
