/* Captures itself, and calls the functions that tour.c does not. tests/data holds a copy. */
#include <unistd.h>
#include <weft/weft.h>

static void run_batch(void) {
  const weft_stream camera = weft_stream_open("camera", 0);
  const weft_frame first = weft_frame_begin(camera, 1);
  const weft_frame second = weft_frame_begin(camera, 2);
  const weft_task batch = weft_task_create("batch");
  weft_task_add_frame(batch, first);
  const uint64_t begin = weft_now_ns();
  {
    WEFT_FRAME_SCOPE(second);
    weft_task_add_frame(batch, weft_frame_current());
  }
  WEFT_THREAD_SLICE_AT(getpid(), first, weft_clock_host(), begin, weft_now_ns(), "lib", "told");
  weft_frame_end(first);
  weft_frame_end(second);
}

static void pass_on(void) {
  weft_scope scope = WEFT_BEGIN("app", "from");
  const weft_flow flow = weft_flow_begin();
  weft_scope_end(scope);
  scope = WEFT_BEGIN("app", "through");
  weft_flow_step(flow);
  weft_scope_end(scope);
}

int main(void) {
  if (!weft_start("own.weft")) return 1;
  weft_category_enable("noise", false);
  WEFT_INSTANT("noise", "unheard");
  run_batch();
  pass_on();
  weft_trigger("a reason");
  return weft_snapshot() == 1 && weft_rotate() == 2 && weft_stop() ? 0 : 2;
}
