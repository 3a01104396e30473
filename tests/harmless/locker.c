/* A real-time program's start. It is apart from `ordinary`, since libweft sees who calls mlockall. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <weft/weft.h>

int main(void) {
  const int locked = mlockall(MCL_CURRENT | MCL_FUTURE);
  char* volatile heap = malloc(2 << 20);
  printf("mlockall %d, malloc %d\n", locked, heap != NULL);
  for (int i = 0; i < 1000; ++i) {
    WEFT_SCOPE("t", "work");
  }
  free(heap);
  return 0;
}
