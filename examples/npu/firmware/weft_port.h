/* The SDK's port for 64-bit Arm, with the timer that the settings describe. */
#ifndef NPU_WEFT_PORT_H_
#define NPU_WEFT_PORT_H_

#include "board.h"

#define weft_port_timer processor_timer
#include "aarch64/weft_port.h"
#undef weft_port_timer

static inline uint64_t weft_port_timer(void) {
  const unsigned __int128 elapsed = processor_timer() - board_timer.zero;
  return (board_timer.start + (uint64_t)(elapsed * board_timer.scale >> 32)) & board_timer.mask;
}

#endif /* NPU_WEFT_PORT_H_ */
