#include "burn.h"

__attribute__((noinline)) void WORK(void) { burn(100); }

void enter(void) { WORK(); }
