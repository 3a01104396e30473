#pragma once

#include <stdbool.h>

/* From now on, any system call kills the process but those that a plain program with
 * children needs; without `has_threads`, not even futex is left. With `openly` this goes through
 * prctl. Otherwise it uses bare system calls, which no library can see. */
void enter_sandbox(bool openly, bool has_threads);

/* From now on, making a socket kills the process. */
void forbid_sockets(void);
