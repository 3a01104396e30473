/* The manager core: hands the host's tasks to idle compute cores, oldest first. */
#include <weft/firmware.h>

#include "board.h"

enum { TICKS_PER_SECOND = 500, NONE = NPU_SLOTS };

static volatile struct npu_shared* const shared = BOARD_SHARED;

/* By slot: the last task that has gone to a core. */
static uint32_t dispatched[NPU_SLOTS];
static bool is_busy[NPU_MAX_COMPUTE_CORES];

static void start_tracing(void) {
  const weft_region region = {
      .memory = BOARD_TRACE,
      .bytes = shared->settings.trace_bytes,
      .cores = 1 + shared->settings.compute_cores,
      .name = (const char*)shared->settings.name,
      .version = "reference 1",
      .ticks_per_second = shared->settings.timer_hertz,
      .timer_bits = shared->settings.timer_bits,
  };
  if (weft_region_init(&region)) weft_core_start(BOARD_TRACE, 0, "manager", WEFT_ROLE_MANAGER);
}

static void complete(uint32_t index) {
  board_barrier();
  shared->slots[index].completed = dispatched[index];
  board_interrupt_host();
}

static void fail_tasks_of_last_boot(void) {
  for (uint32_t index = 0; index < NPU_SLOTS; ++index) {
    dispatched[index] = shared->slots[index].submitted;
    if (dispatched[index] == shared->slots[index].completed) continue;
    WEFT_LOG("SYSLOG", WEFT_ERROR, "the task in slot %u was lost in a reset", index);
    shared->slots[index].result = NPU_WAS_RESET;
  }
}

static void start_compute_cores(void) {
  for (uint32_t core = 0; core < shared->settings.compute_cores; ++core) {
    volatile struct npu_mailbox* const mailbox = &shared->mailboxes[core];
    mailbox->assigned = mailbox->finished = mailbox->is_up = 0;
    board_start_compute_core(1 + core);
    while (mailbox->is_up == 0) board_sleep();
  }
}

/* Also counts the tasks that wait. */
static uint32_t oldest_task_for(uint32_t core, uint32_t* waiting) {
  uint32_t oldest = NONE;
  *waiting = 0;
  for (uint32_t index = 0; index < NPU_SLOTS; ++index) {
    const volatile struct npu_slot* const slot = &shared->slots[index];
    if (slot->submitted == dispatched[index]) continue;
    board_barrier();
    ++*waiting;
    if (slot->core < shared->settings.compute_cores && slot->core != core) continue;
    if (oldest == NONE || slot->ticket < shared->slots[oldest].ticket) oldest = index;
  }
  return oldest;
}

static void dispatch(uint32_t index, uint32_t core) {
  const volatile struct npu_slot* const slot = &shared->slots[index];
  const weft_task task = {slot->trace_id};
  {
    WEFT_TASK_SCOPE(task);
    WEFT_SCOPE("nnc", "NNC_DISPATCH", WEFT_INT("core", core));
    weft_task_set_name(task, (const char*)slot->name);
    WEFT_LOG("NNC", WEFT_INFO, "%.31s goes to nsp%u", (const char*)slot->name, core);
    dispatched[index] = slot->submitted;
    is_busy[core] = true;
    shared->mailboxes[core].slot = index;
  }
  board_barrier();
  ++shared->mailboxes[core].assigned;
  board_wake(1 + core);
}

void firmware_main(uint32_t core) {
  board_start(core, TICKS_PER_SECOND);
  start_tracing();
  fail_tasks_of_last_boot();
  start_compute_cores();
  WEFT_LOG("SYSLOG", WEFT_INFO, "up, with %u compute cores", shared->settings.compute_cores);
  shared->is_ready = 1;
  for (uint32_t index = 0; index < NPU_SLOTS; ++index) complete(index);

  for (uint32_t last_waiting = 0;; board_sleep()) {
    uint32_t waiting = 0;
    for (core = 0; core < shared->settings.compute_cores; ++core) {
      const volatile struct npu_mailbox* const mailbox = &shared->mailboxes[core];
      if (is_busy[core] && mailbox->finished == mailbox->assigned) {
        WEFT_LOG("NNC", WEFT_DEBUG, "nsp%u has finished slot %u", core, mailbox->slot);
        is_busy[core] = false;
        complete(mailbox->slot);
      }
      const uint32_t index = oldest_task_for(core, &waiting);
      if (is_busy[core] || index == NONE) continue;
      dispatch(index, core);
      --waiting;
    }
    if (waiting != last_waiting) WEFT_COUNTER("nnc", "queue_depth", waiting);
    last_waiting = waiting;
  }
}
