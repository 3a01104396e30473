/* witness FILE: numbered instants, for as long as it is recorded. Whenever it is killed, the first
 * word of FILE holds how many of those calls had returned. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/weft.h>

int main(int argc, char** argv) {
  const int file = argc > 1 ? open(argv[1], O_RDWR) : -1;
  volatile uint64_t* published = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (published == MAP_FAILED) return 2;
  for (uint64_t i = 0; weft_recording(); ++i) {
    WEFT_INSTANT("fault", "event", WEFT_INT("i", i));
    /* Once a recording has ended, a call publishes nothing. */
    if (weft_recording()) *published = i + 1;
    if (i % 256 == 255) usleep(100);
  }
  return 0;
}
