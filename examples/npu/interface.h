/* What the accelerator's firmware and its host agree on: the use of its memory, which the host has
 * as a file. Each word has one writer. */
#ifndef NPU_INTERFACE_H_
#define NPU_INTERFACE_H_

#include <stdint.h>

/* Offsets in the memory. The two firmware images lie before these. */
enum { NPU_SHARED_OFFSET = 8 << 20, NPU_TRACE_OFFSET = 16 << 20 };

enum {
  NPU_MAX_COMPUTE_CORES = 7,
  NPU_SLOTS = 32,
  NPU_MAX_OPERATORS = 16,
  NPU_TENSOR_BYTES = 32 << 10,
  NPU_WEIGHT_BYTES = 64 << 10,
  NPU_ANY_CORE = 0xff,
};

enum npu_opcode {
  NPU_CONV2D, /* 3 x 3, padded */
  NPU_RELU,
  NPU_MAXPOOL, /* 2 x 2 */
  NPU_DENSE,
  /* Faults, for trying out a tracer. */
  NPU_HANG,
  NPU_RESET,
};

/* A tensor is `side` x `side` x `channels` of int8. */
struct npu_operator {
  uint32_t opcode;
  uint32_t side;
  uint32_t channels;
  uint32_t outputs;     /* channels, of a convolution or dense layer */
  uint32_t weights;     /* their offset */
  uint32_t shift;       /* scales the sums back to int8 */
  uint32_t extra_turns; /* makes it slow */
};

enum npu_result { NPU_DONE, NPU_INVALID, NPU_WAS_RESET };

/* Holds one task at a time, of the process that has locked its first byte. */
struct npu_slot {
  uint32_t submitted; /* counts tasks; written last */
  uint32_t core;
  uint64_t ticket;   /* the lowest goes first */
  uint64_t trace_id; /* a weft_task */
  char name[32];
  uint32_t operator_count;
  struct npu_operator operators[NPU_MAX_OPERATORS];
  int8_t weights[NPU_WEIGHT_BYTES];
  int8_t input[NPU_TENSOR_BYTES];

  /* From the device. */
  int8_t output[NPU_TENSOR_BYTES];
  uint32_t result;
  uint32_t completed; /* equals `submitted` when the task is over */
};

/* Like a chip's straps: set before it starts. */
struct npu_settings {
  char name[32];
  uint32_t compute_cores;
  uint32_t trace_bytes;
  uint64_t timer_hertz;
  uint32_t timer_bits;
  int32_t timer_drift_ppb;
  uint64_t timer_start; /* what it shows after a reset */
};

/* Between the manager and one compute core. */
struct npu_mailbox {
  uint32_t slot;
  uint32_t assigned; /* counts tasks */
  uint32_t finished;
  uint32_t is_up;
};

struct npu_shared {
  struct npu_settings settings;

  /* The device's. */
  uint32_t is_ready;
  uint64_t timer_zero;
  struct npu_mailbox mailboxes[NPU_MAX_COMPUTE_CORES];

  /* Futexes, which the driver connects to the device's interrupt lines. */
  uint32_t doorbell;
  uint32_t interrupts;

  struct npu_slot slots[NPU_SLOTS];
};

#endif /* NPU_INTERFACE_H_ */
