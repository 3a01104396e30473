// Its stream has the deadline in ms that is given, or none. Its sixth frame takes 50 ms.
#include <stdlib.h>
#include <unistd.h>
#include <weft/weft.h>

int main(int argc, char** argv) {
  const weft_stream stream =
      weft_stream_open("camera", argc > 1 ? strtoull(argv[1], NULL, 10) * 1000000 : 0);
  for (unsigned number = 0; number < 10; ++number) {
    const weft_frame frame = weft_frame_begin(stream, number);
    if (number == 5) usleep(50000);
    weft_frame_end(frame);
  }
  return 0;
}
