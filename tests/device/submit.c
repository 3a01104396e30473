/* submit early|late: has the board "dev" run one task. Late, it says so only afterwards. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft/weft.h>

int main(int argc, char** argv) {
  const bool is_late = argc > 1 && strcmp(argv[1], "late") == 0;
  const weft_device board = weft_device_open("board");
  const weft_task task = weft_task_create("inference");
  if (!is_late) weft_task_submit(task, board);

  FILE* const orders = fopen("dev.new", "w");
  if (orders == NULL) return 1;
  fprintf(orders, "task 1 %lld\n", (long long)task.id);
  fclose(orders);
  rename("dev.new", "dev.do");
  while (access("dev.do", F_OK) == 0) usleep(100);

  if (is_late) weft_task_submit(task, board);
  return 0;
}
