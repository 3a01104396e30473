#include <weft/weft.h>

void plugin_work(void) { WEFT_SCOPE("plugin", "work"); }
