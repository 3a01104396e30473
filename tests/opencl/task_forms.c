/* opencl_task_forms long|short: the same 600 tasks, by a call for each stage or by the calls that
 * the OpenCL layer uses. */
#include <string.h>
#include <weft/weft.h>

enum { kCount = 600, kDone = 500, kReleased = 300 };

static weft_task enqueue_in_steps(const weft_command* command) {
  const weft_task task = weft_task_create_as(command->name, command->kind);
  if (command->bytes != 0) WEFT_TASK_ARGS(task, WEFT_INT("bytes", command->bytes));
  if (command->dimensions != 0) {
    WEFT_TASK_ARGS(task, WEFT_INT("work_items", 48), WEFT_STR("global_size", "8x3x2"),
                   WEFT_STR("local_size", command->local_size != NULL ? "4x1x2" : "auto"));
  }
  weft_task_depend(task, command->after);
  weft_task_submit(task, command->device);
  return task;
}

int main(int argc, char** argv) {
  const bool is_short = argc == 2 && strcmp(argv[1], "short") == 0;
  const weft_device device = weft_device_open("npu");
  const weft_engine engine = weft_engine_open(device, "core");
  const size_t global[] = {8, 3, 2};
  const size_t local[] = {4, 1, 2};
  const weft_command shapes[] = {{.kind = WEFT_TASK_COMPUTE},
                                 {.kind = WEFT_TASK_TRANSFER, .bytes = 64},
                                 {.dimensions = 3, .global_size = global},
                                 {.dimensions = 3, .global_size = global, .local_size = local}};
  static char letters[2 * kCount + 1];
  memset(letters, 'n', sizeof letters - 1);

  static weft_task tasks[kCount];
  for (int i = 0; i < kCount; ++i) {
    weft_command command = shapes[i % 4];
    command.name = i == 1 ? NULL : letters + 2 * (kCount - i); /* from empty to too long */
    command.device = device;
    if (i % 3 != 0) command.after = tasks[i - 1];
    tasks[i] = is_short ? weft_task_enqueue(&command) : enqueue_in_steps(&command);
  }

  static weft_run runs[kCount];
  const uint64_t first_ns = weft_now_ns() + 100000;
  for (int i = 0; i < kCount; ++i) {
    runs[i] = (weft_run){tasks[i], first_ns + 1000 * i, first_ns + 1001 * i};
  }
  while (weft_now_ns() < runs[kCount - 1].finish_ticks + 100000) {
  }

  if (is_short) {
    weft_tasks_run_at(runs, kCount, engine, weft_clock_host());
    weft_tasks_reach(tasks, kCount, WEFT_STAGE_WAIT);
    weft_tasks_reach(tasks, kReleased, WEFT_STAGE_DONE | WEFT_STAGE_RELEASE);
    weft_tasks_reach(tasks + kReleased, kDone - kReleased, WEFT_STAGE_DONE);
    return 0;
  }
  for (int i = 0; i < kCount; ++i) {
    weft_task_run_at(tasks[i], engine, weft_clock_host(), runs[i].start_ticks,
                     runs[i].finish_ticks);
    weft_task_wait(tasks[i]);
    if (i < kDone) weft_task_done(tasks[i]);
    if (i < kReleased) weft_task_release(tasks[i]);
  }
}
