/* `locker [FILE]` starts as a real-time program does, and then waits for FILE. It is apart from
 * `ordinary`, since libweft sees who calls mlockall. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/weft.h>

int main(int count, char** words) {
#ifdef DROPS_PRIVILEGES
  if (setuid(1001) != 0) return 1;
#endif
  const int locked = mlockall(MCL_CURRENT | MCL_FUTURE);
  char* volatile heap = malloc(2 << 20);
  printf("mlockall %d, malloc %d\n", locked, heap != NULL);
  fflush(stdout);
  for (int i = 0; i < 1000; ++i) {
    WEFT_SCOPE("t", "work");
  }
  free(heap);
  while (count > 1 && access(words[1], F_OK) != 0) usleep(2000);
  return 0;
}
