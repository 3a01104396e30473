/* A compute core: copies a task to its own memory, runs the operators, and copies the result back.
 */
#include <weft/firmware.h>

#include "../operators.h"
#include "board.h"

enum { TICKS_PER_SECOND = 50 };

struct local_memory {
  struct npu_operator operators[NPU_MAX_OPERATORS];
  int8_t weights[NPU_WEIGHT_BYTES];
  int8_t tensors[2][NPU_TENSOR_BYTES];
};

static struct local_memory local_memories[NPU_MAX_COMPUTE_CORES];

/* Both are aligned to 4 bytes, and have room for a whole number of those. */
static void copy(volatile void* to, const volatile void* from, uint32_t bytes) {
  for (uint32_t i = 0; 4 * i < bytes; ++i)
    ((volatile uint32_t*)to)[i] = ((const volatile uint32_t*)from)[i];
}

static bool load_program(struct local_memory* local, const volatile struct npu_slot* slot,
                         uint32_t count) {
  WEFT_SCOPE("nnc", "NNC_PRE_ACTIVATE", WEFT_INT("operators", count));
  if (count == 0 || count > NPU_MAX_OPERATORS) return false;
  copy(local->operators, slot->operators, count * sizeof *local->operators);
  for (uint32_t layer = 0; layer < count; ++layer) {
    if (npu_is_valid(&local->operators[layer])) continue;
    WEFT_LOG("NNCLog", WEFT_ERROR, "layer %u does not fit", layer);
    return false;
  }
  return true;
}

static void load_data(struct local_memory* local, const volatile struct npu_slot* slot,
                      uint32_t count, weft_task task) {
  WEFT_SCOPE("nnc", "NNC_ACTIVATE");
  uint32_t weight_bytes = 0;
  for (const struct npu_operator* op = local->operators; op < local->operators + count; ++op) {
    if (op->weights + npu_weight_bytes(op) > weight_bytes)
      weight_bytes = op->weights + npu_weight_bytes(op);
  }
  const struct npu_operator* const first = local->operators;
  weft_stall_begin(task, WEFT_STALL_MEMORY);
  copy(local->weights, slot->weights, weight_bytes);
  copy(local->tensors[0], slot->input, first->side * first->side * first->channels);
  weft_stall_end(task, WEFT_STALL_MEMORY);
}

static weft_scope begin_operator(const struct npu_operator* op, uint32_t layer) {
  switch (op->opcode) {
    case NPU_CONV2D: return WEFT_BEGIN("op", "conv2d", WEFT_INT("layer", layer));
    case NPU_RELU: return WEFT_BEGIN("op", "relu", WEFT_INT("layer", layer));
    case NPU_MAXPOOL: return WEFT_BEGIN("op", "maxpool", WEFT_INT("layer", layer));
    case NPU_DENSE: return WEFT_BEGIN("op", "dense", WEFT_INT("layer", layer));
    default: return WEFT_BEGIN_AS(WEFT_EVENT_ALWAYS, "op", "fault", WEFT_INT("layer", layer));
  }
}

static void run_operator(struct local_memory* local, uint32_t layer) {
  const struct npu_operator* const op = &local->operators[layer];
  const weft_scope scope = begin_operator(op, layer);
  if (op->opcode >= NPU_HANG) {
    WEFT_LOG("NNCLog", WEFT_FATAL, "fault in layer %u", layer);
    (op->opcode == NPU_HANG ? board_hang : board_reset)();
  }
  for (uint64_t turn = 0; turn <= op->extra_turns; ++turn) {
    for (uint32_t row = 0; row < npu_rows(op); ++row) {
      WEFT_INSTANT_AS(WEFT_EVENT_OFF, "op", "row", WEFT_INT("row", row));
      npu_compute_row(op, row, local->weights, local->tensors[layer % 2],
                      local->tensors[1 - layer % 2]);
    }
  }
  weft_scope_end(scope);
}

static enum npu_result run_task(struct local_memory* local, volatile struct npu_slot* slot,
                                weft_task task) {
  WEFT_TASK_SCOPE(task);
  const uint32_t count = slot->operator_count;
  if (!load_program(local, slot, count)) return NPU_INVALID;
  load_data(local, slot, count, task);
  for (uint32_t layer = 0; layer < count; ++layer) run_operator(local, layer);

  WEFT_SCOPE("nnc", "NNC_DEACTIVATE");
  copy(slot->output, local->tensors[count % 2], npu_output_bytes(&local->operators[count - 1]));
  WEFT_LOG("NNCLog", WEFT_INFO, "ran %u layers of task %u", count, slot->submitted);
  return NPU_DONE;
}

void firmware_main(uint32_t core) {
  volatile struct npu_mailbox* const mailbox = &BOARD_SHARED->mailboxes[core - 1];
  char name[] = "nsp0";
  name[3] = (char)('0' + core - 1);
  board_start(core, TICKS_PER_SECOND);
  weft_core_start(BOARD_TRACE, core, name, WEFT_ROLE_COMPUTE);
  mailbox->is_up = 1;

  for (;;) {
    board_wake(0);
    while (mailbox->assigned == mailbox->finished) board_sleep();
    board_barrier();
    volatile struct npu_slot* const slot = &BOARD_SHARED->slots[mailbox->slot];
    const weft_task task = {slot->trace_id};
    weft_task_start(task);
    slot->result = run_task(&local_memories[core - 1], slot, task);
    weft_task_finish(task);
    board_barrier();
    ++mailbox->finished;
  }
}
