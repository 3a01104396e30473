// A library for callee.cc to load.
static volatile int counted;

void plugin_step(void) { ++counted; }
