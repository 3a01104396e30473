/* The int8 operators. The host has them too, to check the device's results. */
#ifndef NPU_OPERATORS_H_
#define NPU_OPERATORS_H_

#include <stdbool.h>

#include "interface.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether its tensors and weights fit. */
bool npu_is_valid(const struct npu_operator* op);

uint32_t npu_output_bytes(const struct npu_operator* op);
uint32_t npu_weight_bytes(const struct npu_operator* op);

/* An operator's output is computed a row at a time. */
uint32_t npu_rows(const struct npu_operator* op);
void npu_compute_row(const struct npu_operator* op, uint32_t row, const int8_t* weights,
                     const int8_t* in, int8_t* out);

#ifdef __cplusplus
}
#endif

#endif /* NPU_OPERATORS_H_ */
