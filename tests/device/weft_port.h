/* A port for board.c, whose cores take turns on one thread. */
#ifndef BOARD_WEFT_PORT_H_
#define BOARD_WEFT_PORT_H_

#include <stddef.h>
#include <stdint.h>

#define WEFT_PORT_CORES 4

#ifdef __cplusplus
extern "C" {
#endif

uintptr_t weft_port_core(void);
uint64_t weft_port_timer(void);
uintptr_t weft_port_mask(void);
void weft_port_unmask(uintptr_t state);
void weft_port_clean(const volatile void* begin, size_t bytes);
void weft_port_invalidate(const volatile void* begin, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif /* BOARD_WEFT_PORT_H_ */
