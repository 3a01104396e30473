/* What the manual's fragments of code take for granted. */
#include <weft/weft.h>

extern int n, tid;
extern double x;
extern const char *s, *layer_name;
extern uint64_t used, number, start_ticks, finish_ticks, begin_ticks, end_ticks;
extern weft_frame frame;
extern weft_task task;
extern weft_engine engine;
extern weft_clock clock;

uint64_t read_npu_timer(void);
void run_for_a_while(void);
