/* For LD_PRELOAD: writes a line to enqueues.txt for each kernel or transfer that a program
 * enqueues, with the time just before. It sits above the loader, and shares nothing with Weft. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void note(const char* function) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  const int file = open("enqueues.txt", O_WRONLY | O_CREAT | O_APPEND, 0600);
  dprintf(file, "%lld%09ld %s\n", (long long)now.tv_sec, now.tv_nsec, function);
  close(file);
}

/* These functions take up to 14 integers and pointers. Passing on too many does no harm. */
typedef uintptr_t Word;
#define PARAMETERS                                                                                \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m, Word n
#define COUNT(command)                                                 \
  Word clEnqueue##command(PARAMETERS) {                                \
    Word (*real)(PARAMETERS) = dlsym(RTLD_NEXT, "clEnqueue" #command); \
    note(#command);                                                    \
    return real(a, b, c, d, e, f, g, h, i, j, k, l, m, n);             \
  }

/* clang-format off */
COUNT(NDRangeKernel) COUNT(Task) COUNT(NativeKernel)
COUNT(ReadBuffer) COUNT(WriteBuffer) COUNT(CopyBuffer) COUNT(FillBuffer) COUNT(MapBuffer)
COUNT(ReadBufferRect) COUNT(WriteBufferRect) COUNT(CopyBufferRect)
COUNT(ReadImage) COUNT(WriteImage) COUNT(CopyImage) COUNT(FillImage) COUNT(MapImage)
COUNT(CopyImageToBuffer) COUNT(CopyBufferToImage) COUNT(UnmapMemObject) COUNT(MigrateMemObjects)
COUNT(SVMMemcpy) COUNT(SVMMemFill) COUNT(SVMMap) COUNT(SVMUnmap) COUNT(SVMMigrateMem)
    /* clang-format on */
