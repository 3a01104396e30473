/* Weft's writer for bare metal. docs/format.md specifies the region that it fills.
 *
 *   header | for each core: status, orders, wanted gates, gates, catalogue, live slots, trace slots
 *
 * The host writes the orders and the wanted gates, and the core writes the rest, so no word and no
 * cache line has two writers. Each store that vouches for others comes after weft_port_clean of
 * them. Nothing that is read from the region can make a core write outside it.
 */
#if defined(__OPTIMIZE_SIZE__) && __ARM_ARCH_ISA_THUMB == 2 && !defined(__thumb__) && \
    !defined(__clang__)
#pragma GCC target("thumb") /* a third smaller, and Arm code can call it */
#endif

#include <weft/firmware.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Weft's format is little-endian"
#endif

enum {
  LINE_BYTES = 128,
  SLOT_WORDS = 128,
  CHUNK_WORDS = 11,
  MAX_PAYLOAD_WORDS = 32,
  MAX_NOTE_WORDS = 256,
  MAX_CORES = 1024,
  MAX_LIVE_SLOTS = 32,
  LEAST_SLOTS = 2,
  MAX_SKEW_TICKS = 1024,
  /* An open scope holds room for its end, and for an epoch before that. */
  END_BYTES = 2 * sizeof(uint64_t),
};

enum {
  EPOCH = 1,
  STILL_OPEN = 2,
  FRAME_SCOPE = 17,
  TASK_SCOPE = 18,
  END = 19,
  ABANDON = 20,

  TASK_START = 53,
  TASK_FINISH = 54,
  STALL_BEGIN = 58,
  STALL_END = 59,
  TASK_NAME = 74,
  EVENT_NAME = 128,
};

enum { TRACE, LIVE };
enum { GATE_ON = 2, GATE_INFO = 2 * WEFT_INFO, GATE_OFF = 254, SEALED = 1 };

struct header {
  uint32_t magic[2];
  uint32_t check; /* of all that follows */
  uint32_t version;
  uint32_t boot;
  uint32_t cores;
  uint32_t core_bytes;
  uint32_t timer_bits;
  uint64_t ticks_per_second;
  uint64_t name[4];
  uint64_t firmware[7];
};

/* Chunk `sequence` is in the slot (sequence - lap) modulo `slots`. */
struct ring {
  uint32_t first;
  uint32_t lap;
  uint32_t next;
  uint32_t slots;
};

struct status {
  uint32_t key; /* of the catalogue, and of the fields from `role` to `name` */
  uint32_t boot;
  uint32_t role;
  uint32_t gate_count;
  uint32_t catalogue_words;
  uint32_t slot_words;
  uint32_t live_slots;
  uint32_t most_slots;
  uint64_t name[2];
  uint32_t beats; /* odd while the next two change */
  uint32_t echo;
  uint64_t time;
  uint32_t serial; /* of the orders that it has taken */
  uint32_t session;
  struct ring trace;
  struct ring live;
  uint32_t too_deep;
};

struct orders {
  uint32_t key; /* they hold only if it is the core's */
  uint32_t serial;
  uint32_t session;
  uint32_t overwrite;
  uint32_t slots;
  uint32_t released; /* chunks of the session */
  uint32_t ping;
};

struct chunk {
  uint32_t words;
  uint16_t header_words;
  uint16_t flags;
  uint32_t writer;
  uint32_t sequence;
  uint64_t boot; /* the host puts its clock's id here */
  uint64_t begin_time;
  uint64_t end_time;
  uint64_t lost;
  uint64_t lost_begin_time;
  uint64_t lost_end_time;
};

/* The same memory is seen as these structures, as words and as text. */
typedef volatile uint64_t __attribute__((may_alias)) word;
typedef volatile uint32_t __attribute__((may_alias)) half_word;

#define SLOW static __attribute__((noinline))
#if UINTPTR_MAX > UINT32_MAX
#define HOT WEFT_INLINE_
#else
#define HOT static
#endif
#define CLEAN(field) weft_port_clean(&(field), sizeof(field))

extern const weft_site_ __stop_weft_sites[] __attribute__((visibility("hidden")));

weft_core_ weft_cores_[WEFT_PORT_CORES];

WEFT_INLINE_ weft_core_* this_core(void) { return &weft_cores_[weft_port_core()]; }

WEFT_INLINE_ volatile struct status* status_of(const weft_core_* core) {
  return (volatile struct status*)core->area;
}

WEFT_INLINE_ volatile struct chunk* chunk_of(const weft_lane_* lane) {
  return (volatile struct chunk*)(lane->records - CHUNK_WORDS);
}

WEFT_INLINE_ uintptr_t whole_lines(uintptr_t bytes) {
  return (bytes + LINE_BYTES - 1) & ~(uintptr_t)(LINE_BYTES - 1);
}

WEFT_INLINE_ const weft_site_* site_of(uintptr_t id) {
  return &__start_weft_sites[id - WEFT_FIRST_SITE_];
}

WEFT_INLINE_ uintptr_t gate_count(void) { return weft_id_(__stop_weft_sites); }

static const volatile struct orders* fresh_orders(const weft_core_* core) {
  weft_port_invalidate(core->area + LINE_BYTES, LINE_BYTES);
  return (const volatile struct orders*)(core->area + LINE_BYTES);
}

HOT uint64_t read_time(weft_core_* core) {
  return core->time += (weft_port_timer() - core->time) & core->timer_mask;
}

/* ---- Records ---- */

WEFT_INLINE_ uintptr_t words_of(uintptr_t head) { return head >> 8 & 0xff; }
WEFT_INLINE_ bool begins_scope(uintptr_t head) { return (head & 0xff) <= TASK_SCOPE; }

WEFT_INLINE_ void append(weft_lane_* lane, uintptr_t head, uint32_t ticks, const uint64_t* values,
                         uintptr_t count) {
  word* const record = lane->next;
  volatile struct chunk* const chunk = chunk_of(lane);
  const uint32_t words = (uint32_t)((lane->next += 1 + count) - lane->records);
  *record = head | (uint64_t)ticks << 32;
  /* NOLINTNEXTLINE(clang-analyzer-core.*): a head counts its values. */
  for (uintptr_t i = 0; i < count; ++i) record[1 + i] = values[i];
  weft_port_clean(record, (1 + count) * sizeof *record);
  chunk->words = words;
  CLEAN(chunk->words);
}

SLOW void append_any(weft_lane_* lane, uintptr_t head, uint32_t ticks, const uint64_t* values) {
  append(lane, head, ticks, values, words_of(head));
}

static void note_epoch(const weft_core_* core, weft_lane_* lane) {
  if (core->time >> 32 == lane->epoch) return;
  lane->epoch = (uintptr_t)(core->time >> 32);
  append_any(lane, EPOCH, (uint32_t)lane->epoch, NULL);
}

/* False if the host has yet to read the slot that is next. */
SLOW bool open_chunk(weft_core_* core, weft_lane_* lane) {
  const bool is_trace = lane == &core->lanes[TRACE];
  volatile struct status* const status = status_of(core);
  volatile struct ring* const ring = is_trace ? &status->trace : &status->live;
  const uint32_t sequence = ring->next;
  if (is_trace && core->waits_for_host && sequence != ring->first &&
      (int32_t)(sequence - ring->first - fresh_orders(core)->released) >=
          (int32_t)lane->slot_count) {
    return false;
  }

  if (lane->next != NULL) {
    volatile struct chunk* const full = chunk_of(lane);
    full->end_time = core->time;
    CLEAN(full->end_time);
    full->flags = SEALED;
    CLEAN(full->flags);
  }

  uint32_t slot = sequence - ring->lap;
  if (slot >= lane->slot_count) {
    slot = 0;
    ring->lap = sequence;
  }
  uint64_t* const words = lane->slots + (uintptr_t)slot * SLOT_WORDS;
  lane->next = lane->records = words + CHUNK_WORDS;
  /* Beyond it is room for an epoch, for the open scopes' ends, and for that of one more. */
  const uintptr_t depth = is_trace ? core->depth : 0;
  lane->end = (uintptr_t)(words + SLOT_WORDS - 1) - (depth + 1) * END_BYTES;
  lane->epoch = (uintptr_t)(core->time >> 32);

  /* First, so that a host which is copying the old chunk notices. */
  volatile struct chunk* const chunk = chunk_of(lane);
  chunk->sequence = sequence;
  CLEAN(chunk->sequence);
  *(word*)words = 0;
  chunk->end_time = 0;
  chunk->lost = 0;
  chunk->lost_begin_time = 0;
  chunk->lost_end_time = 0;
  chunk->writer = core->number;
  chunk->boot = status->boot;
  chunk->begin_time = core->time;
  chunk->header_words = CHUNK_WORDS;
  weft_port_clean(chunk, CHUNK_WORDS * sizeof(word));

  for (uintptr_t i = 0; i < depth; ++i) {
    const uint32_t head = (uint32_t)core->open[i].head;
    const uint64_t values[] = {core->open[i].time, core->subjects[i]};
    append_any(lane, STILL_OPEN | 2 << 8 | (head & 0xffff0000), head & 0xff, values);
  }
  ring->next = sequence + 1;
  CLEAN(*ring);
  return true;
}

WEFT_INLINE_ bool has_room(const weft_lane_* lane, uintptr_t count) {
  return (uintptr_t)lane->next + (1 + count) * sizeof(word) <= lane->end;
}

WEFT_INLINE_ weft_scope push_scope(weft_core_* core, uintptr_t head, const uint64_t* values,
                                   uintptr_t count) {
  const uintptr_t depth = core->depth;
  const weft_scope scope = {(uint32_t)depth + 1};
  core->open[depth].head = head;
  core->open[depth].time = core->time;
  /* NOLINTNEXTLINE(clang-analyzer-core.*): a head counts its values. */
  if (count != 0) core->subjects[depth] = values[0];
  core->depth = depth + 1;
  core->lanes[TRACE].end -= END_BYTES;
  return scope;
}

WEFT_INLINE_ void pop_scope(weft_core_* core) {
  --core->depth;
  core->lanes[TRACE].end += END_BYTES;
}

static void count_loss(const weft_core_* core, weft_lane_* lane) {
  volatile struct chunk* const chunk = chunk_of(lane);
  lane->end = 0; /* no smaller event may slip in */
  /* Without `next`, the chunk is from before a reset, and on another clock. */
  if (lane->next != NULL) {
    if (chunk->lost == 0) chunk->lost_begin_time = core->time;
    chunk->lost_end_time = core->time;
  }
  CLEAN(*chunk);
  chunk->lost = chunk->lost + 1;
  CLEAN(chunk->lost);
}

weft_scope weft_record_(weft_core_* core, weft_lane_* lane, uintptr_t head,
                        const uint64_t* values) {
  weft_scope scope = {0};
  const uintptr_t interrupts = weft_port_mask();
  read_time(core);
  if (begins_scope(head) && core->depth == WEFT_MAX_DEPTH_) {
    status_of(core)->too_deep = status_of(core)->too_deep + 1;
    CLEAN(status_of(core)->too_deep);
  } else if (has_room(lane, words_of(head)) || open_chunk(core, lane)) {
    note_epoch(core, lane);
    append_any(lane, head, (uint32_t)core->time, values);
    if (begins_scope(head)) scope = push_scope(core, head, values, words_of(head));
  } else {
    count_loss(core, lane);
  }
  weft_port_unmask(interrupts);
  return scope;
}

SLOW void end_scopes(weft_core_* core, uintptr_t depth) {
  const uintptr_t interrupts = weft_port_mask();
  read_time(core);
  for (; depth != 0 && core->depth >= depth; pop_scope(core)) {
    note_epoch(core, &core->lanes[TRACE]);
    append_any(&core->lanes[TRACE], core->depth == depth ? END : ABANDON, (uint32_t)core->time,
               NULL);
  }
  weft_port_unmask(interrupts);
}

#if UINTPTR_MAX > UINT32_MAX

/* ---- The same for the usual case, in fewer instructions and more code ---- */

SLOW weft_scope record_registers(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a,
                                 uint64_t b, uint64_t c) {
  const uint64_t values[] = {a, b, c};
  return weft_record_(core, lane, head, values);
}

WEFT_INLINE_ weft_scope record_quickly(weft_core_* core, weft_lane_* lane, uintptr_t head,
                                       bool begins, uintptr_t count, uint64_t a, uint64_t b,
                                       uint64_t c) {
  const uintptr_t interrupts = weft_port_mask();
  const uint64_t time = read_time(core);
  if (__builtin_expect(!has_room(lane, count) || time >> 32 != lane->epoch ||
                           (begins && core->depth == WEFT_MAX_DEPTH_),
                       0)) {
    weft_port_unmask(interrupts);
    return record_registers(core, lane, head, a, b, c);
  }
  const uint64_t values[] = {a, b, c};
  weft_scope scope = {0};
  if (begins) scope = push_scope(core, head, values, count);
  append(lane, head, (uint32_t)time, values, count);
  weft_port_unmask(interrupts);
  return scope;
}

weft_scope weft_begin_0_(weft_core_* core, uintptr_t head) {
  return record_quickly(core, &core->lanes[TRACE], head, true, 0, 0, 0, 0);
}

weft_scope weft_begin_1_(weft_core_* core, uintptr_t head, uint64_t a) {
  return record_quickly(core, &core->lanes[TRACE], head, true, 1, a, 0, 0);
}

weft_scope weft_begin_2_(weft_core_* core, uintptr_t head, uint64_t a, uint64_t b) {
  return record_quickly(core, &core->lanes[TRACE], head, true, 2, a, b, 0);
}

void weft_event_0_(weft_core_* core, weft_lane_* lane, uintptr_t head) {
  record_quickly(core, lane, head, false, 0, 0, 0, 0);
}

void weft_event_1_(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a) {
  record_quickly(core, lane, head, false, 1, a, 0, 0);
}

void weft_event_2_(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a, uint64_t b) {
  record_quickly(core, lane, head, false, 2, a, b, 0);
}

void weft_event_3_(weft_core_* core, weft_lane_* lane, uintptr_t head, uint64_t a, uint64_t b,
                   uint64_t c) {
  record_quickly(core, lane, head, false, 3, a, b, c);
}

void weft_scope_end(weft_scope scope) {
  weft_core_* const core = this_core();
  weft_lane_* const lane = &core->lanes[TRACE];
  const uintptr_t interrupts = weft_port_mask();
  const uint64_t time = read_time(core);
  if (__builtin_expect(
          scope.depth_ == 0 || core->depth != scope.depth_ || time >> 32 != lane->epoch, 0)) {
    weft_port_unmask(interrupts);
    end_scopes(core, scope.depth_);
    return;
  }
  pop_scope(core);
  append(lane, END, (uint32_t)time, NULL, 0);
  weft_port_unmask(interrupts);
}

#else

void weft_scope_end(weft_scope scope) { end_scopes(this_core(), scope.depth_); }

#endif

/* ---- Text ---- */

/* Reads at most `precision` bytes, and writes at most `words`. Text that is cut ends in "...". */
static uint64_t* pack_text(uint64_t* to, uintptr_t words, const char* text, uintptr_t precision) {
  volatile char* const bytes = (volatile char*)to;
  uintptr_t length = 0;
  if (text == NULL) text = "(null)";
  for (; length < precision && text[length] != '\0'; ++length) {
    if (length == words * sizeof *to - 1) {
      bytes[length - 1] = bytes[length - 2] = bytes[length - 3] = '.';
      break;
    }
    bytes[length] = text[length];
  }
  do {
    bytes[length++] = '\0';
  } while (length % sizeof *to != 0);
  return to + length / sizeof *to;
}

static const char* after_key(const char* key) {
  while (*key++ != '\0') {
  }
  return key;
}

static bool ends_conversion(char letter) {
  for (const char* size = "hjlqtzL"; *size != '\0'; ++size) {
    if (letter == *size) return false;
  }
  return letter >= 'A' || letter == '%';
}

/* Where a log's format has been followed to. */
struct conversion {
  const char* next;
  bool is_open;
  bool has_precision;
  uintptr_t precision;
};

/* Goes on to what takes `value`, and tells if that is a %s. */
static bool takes_text(struct conversion* at, uint64_t value) {
  while (*at->next != '\0') {
    const char letter = *at->next++;
    if (!at->is_open) {
      at->is_open = letter == '%';
      at->has_precision = false;
      at->precision = UINTPTR_MAX;
    } else if (letter == '*') {
      if (at->has_precision) at->precision = (uintptr_t)value;
      return false;
    } else if (letter == '.') {
      at->has_precision = true;
      at->precision = 0;
    } else if (ends_conversion(letter)) {
      at->is_open = false;
      if (letter != '%') return letter == 's';
    } else if (at->has_precision && letter <= '9') {
      at->precision = at->precision * 10 + (uintptr_t)(letter - '0');
    }
  }
  return false;
}

weft_scope weft_record_with_text_(weft_core_* core, weft_lane_* lane, uintptr_t head,
                                  const uint64_t* values) {
  const weft_site_* const site = site_of(head >> 16);
  const bool is_log = (head & 0xff) == WEFT_LOG_;
  struct conversion at = {site->name, false, false, UINTPTR_MAX};
  const char* key = site->keys;
  uint64_t payload[MAX_PAYLOAD_WORDS];
  uint64_t* to = payload;
  for (uintptr_t i = 0, count = words_of(head); i < count; ++i) {
    if (is_log ? i != 0 && takes_text(&at, values[i]) : *key == 's') {
      /* Each later value keeps two words. */
      const uintptr_t room = MAX_PAYLOAD_WORDS - (uintptr_t)(to - payload) - 2 * (count - 1 - i);
      to = pack_text(to, room, (const char*)(uintptr_t)values[i], at.precision);
    } else {
      *to++ = values[i];
    }
    if (!is_log) key = after_key(key);
  }

  return weft_record_(core, lane, (head & 0xffff00ff) | (uintptr_t)(to - payload) << 8, payload);
}

/* ---- Tasks ---- */

/* Its engine is 0, which stands for the core. */
HOT void mark_task(weft_task task, unsigned type, uintptr_t kind, uintptr_t gate) {
  weft_core_* const core = this_core();
  const uint64_t values[] = {task.id, 0};
  if (task.id != 0 && weft_is_on_(core, gate, 1)) weft_write_(core, type, kind, 2, false, values);
}

void weft_task_start(weft_task task) { mark_task(task, TASK_START, 0, 0); }

void weft_task_finish(weft_task task) { mark_task(task, TASK_FINISH, 0, 0); }

void weft_stall_begin(weft_task task, weft_stall_kind kind) {
  mark_task(task, STALL_BEGIN, kind, 1 + (uintptr_t)kind);
}

void weft_stall_end(weft_task task, weft_stall_kind kind) {
  mark_task(task, STALL_END, kind, 1 + (uintptr_t)kind);
}

void weft_task_set_name(weft_task task, const char* name) {
  weft_core_* const core = this_core();
  if (task.id == 0 || !weft_is_on_(core, 0, 1)) return;
  uint64_t payload[1 + 8];
  payload[0] = task.id;
  const uint64_t* const end = pack_text(payload + 1, 8, name, UINTPTR_MAX);
  weft_record_(core, &core->lanes[TRACE], TASK_NAME | (uintptr_t)(end - payload) << 8, payload);
}

weft_task weft_task_create(const char* name) {
  const uintptr_t interrupts = weft_port_mask();
  const weft_task task = {++this_core()->last_task};
  weft_port_unmask(interrupts);
  weft_task_set_name(task, name);
  return task;
}

HOT weft_scope begin_scope_for(uint64_t subject, uint32_t type) {
  weft_core_* const core = this_core();
  const weft_scope none = {0};
  if (subject == 0 || !weft_is_on_(core, 0, 1)) return none;
  return weft_write_(core, type, 0, 1, false, &subject);
}

weft_scope weft_task_scope_begin(weft_task task) { return begin_scope_for(task.id, TASK_SCOPE); }

weft_scope weft_frame_scope_begin(weft_frame frame) {
  return begin_scope_for(frame.id, FRAME_SCOPE);
}

/* ---- The host's orders ---- */

static uint8_t gate_for(uintptr_t id, const volatile uint8_t* wanted) {
  const uintptr_t traits = id < WEFT_FIRST_SITE_ ? 0 : site_of(id)->traits;
  if (wanted != NULL) return wanted[traits >> 8 == WEFT_EVENT_ALWAYS ? 0 : id];
  if ((traits & 0xff) == WEFT_LOG_) return GATE_INFO;
  return traits >> 8 == WEFT_EVENT_OFF ? GATE_OFF : GATE_ON;
}

/* With no orders, a core keeps its newest events, for whoever dumps its memory. */
static void obey(weft_core_* core, bool ring_is_lost) {
  volatile struct status* const status = status_of(core);
  const uint32_t serial = fresh_orders(core)->serial;
  const volatile struct orders* const orders = fresh_orders(core);
  const bool ordered = orders->key == core->key;
  const uint32_t session = ordered ? orders->session : 0;

  const volatile uint8_t* const wanted = (uint8_t*)core->area + 2 * LINE_BYTES;
  weft_port_invalidate(wanted, whole_lines(gate_count()));
  for (uintptr_t id = 0; id < gate_count(); ++id)
    core->gates[id] = gate_for(id, ordered ? wanted : NULL);
  weft_port_clean(core->gates, gate_count());

  core->waits_for_host = session != 0 && orders->overwrite == 0;
  if (ring_is_lost || session != status->session) {
    const uint32_t slots = session != 0 ? orders->slots : 0;
    core->lanes[TRACE].slot_count =
        slots >= LEAST_SLOTS && slots < core->most_slots ? slots : core->most_slots;
    status->trace.slots = core->lanes[TRACE].slot_count;
    status->trace.lap = status->trace.next;
    status->trace.first = status->trace.next;
    open_chunk(core, &core->lanes[TRACE]);
    status->session = session;
    CLEAN(status->session);
  }
  status->serial = serial;
  CLEAN(status->serial);
}

/* The host knows that the time was read after its ping, and before it sees the echo. */
static void beat(weft_core_* core) {
  volatile struct status* const status = status_of(core);
  const uint32_t beats = status->beats | 1;
  status->beats = beats;
  CLEAN(status->beats);
  status->echo = fresh_orders(core)->ping;
  fresh_orders(core); /* for its barrier */
  status->time = read_time(core);
  CLEAN(*status);
  status->beats = beats + 1;
  CLEAN(status->beats);
}

void weft_poll(void) {
  weft_core_* const core = this_core();
  if (core->gates == NULL) return;
  const uintptr_t interrupts = weft_port_mask();
  beat(core);
  if (fresh_orders(core)->serial != status_of(core)->serial) obey(core, false);
  weft_port_unmask(interrupts);
}

/* ---- Starting ---- */

static uint32_t checksum(uint32_t sum, const volatile void* begin, const volatile void* end) {
  for (const half_word* next = (const half_word*)begin; next != end; ++next)
    sum = ((sum << 5 | sum >> 27) ^ *next) * 0x01000193;
  return sum;
}

static uint32_t check_of(const volatile struct header* header) {
  return checksum(1, &header->version, header + 1);
}

bool weft_region_init(const weft_region* region) {
  volatile struct header* const header = (volatile struct header*)region->memory;
  if ((uintptr_t)header % LINE_BYTES != 0 || region->cores - 1 >= MAX_CORES ||
      region->bytes < 2 * LINE_BYTES || region->timer_bits - 16 > 64 - 16 ||
      region->ticks_per_second == 0) {
    return false;
  }
  weft_port_invalidate(header, 2 * LINE_BYTES);
  /* If only the header is damaged, the first core still knows. */
  const volatile struct status* const first = (const volatile struct status*)(header + 1);
  header->boot = 1 + (header->check == check_of(header) ? header->boot : first->boot);
  header->cores = region->cores;
  header->core_bytes = (region->bytes - LINE_BYTES) / region->cores / LINE_BYTES * LINE_BYTES;
  header->timer_bits = region->timer_bits;
  header->ticks_per_second = region->ticks_per_second;
  pack_text((uint64_t*)header->name, 4, region->name, UINTPTR_MAX);
  pack_text((uint64_t*)header->firmware, 7, region->version != NULL ? region->version : "",
            UINTPTR_MAX);
  header->version = 1;
  header->check = check_of(header);
  header->magic[0] = 0x46455789; /* "\x89WEFTDEV" */
  header->magic[1] = 0x56454454;
  CLEAN(*header);
  return true;
}

static char* area_of(const volatile struct header* header, uint32_t number) {
  return (char*)header + LINE_BYTES + (uintptr_t)number * header->core_bytes;
}

/* Cores must agree on how often the timer has wrapped, so a new one counts on from a heartbeat. */
static void join_time(weft_core_* core, const volatile struct header* header) {
  core->timer_mask = 0;
  for (uint32_t bit = 0; bit < header->timer_bits; ++bit)
    core->timer_mask = core->timer_mask * 2 + 1;
  uint64_t latest = 0;
  for (uint32_t number = 0; number < header->cores; ++number) {
    const volatile struct status* const other = (struct status*)area_of(header, number);
    for (unsigned tries = 0; tries < 1000; ++tries) {
      weft_port_invalidate(other, LINE_BYTES);
      const uint32_t beats = other->beats;
      weft_port_invalidate(other, LINE_BYTES);
      const uint64_t time = other->boot == header->boot ? other->time : 0;
      weft_port_invalidate(other, LINE_BYTES);
      if (other->beats != (beats & ~1U)) continue;
      if (time > latest) latest = time;
      break;
    }
  }
  /* Cores read the timer a little apart, and a small step back is no wrap. */
  core->time = latest > MAX_SKEW_TICKS ? latest - MAX_SKEW_TICKS : 0;
}

/* Returns its end, or null if that would come near `limit`. */
static uint64_t* write_catalogue(uint64_t* to, const char* limit) {
  for (uintptr_t id = WEFT_FIRST_SITE_; id < gate_count(); ++id) {
    if ((uintptr_t)to + MAX_NOTE_WORDS * sizeof *to > (uintptr_t)limit) return NULL;
    const weft_site_* const site = site_of(id);
    uint64_t* const head = to;
    to = pack_text(to + 1, 16, site->category, UINTPTR_MAX);
    to = pack_text(to, 128, site->name, UINTPTR_MAX);
    for (const char* key = site->keys; *key != '\0'; key = after_key(key))
      to = pack_text(to, 8, key, UINTPTR_MAX);
    *(word*)head = EVENT_NAME | (uint32_t)(to - head - 1) << 8 | id << 16 |
                   (uint64_t)(site->traits | (sizeof(long) == 4) << 16) << 32;
  }
  return to;
}

/* Describes the core in its area. Returns whether that held the same before. */
static bool describe(weft_core_* core, const uint64_t* catalogue, const uint64_t* catalogue_end,
                     const char* name, weft_role role) {
  volatile struct status* const status = status_of(core);
  status->role = role;
  status->gate_count = (uint32_t)gate_count();
  status->catalogue_words = (uint32_t)(catalogue_end - catalogue);
  status->slot_words = SLOT_WORDS;
  status->live_slots = core->lanes[LIVE].slot_count;
  status->most_slots = core->most_slots;
  pack_text((uint64_t*)status->name, 2, name, UINTPTR_MAX);
  core->key = checksum(checksum(1, catalogue, catalogue_end), &status->role, &status->beats) | 1;
  weft_port_clean(catalogue, (uintptr_t)catalogue_end - (uintptr_t)catalogue);
  return status->key == core->key;
}

/* After a reset, the ring goes on behind the chunks that it has. */
static bool resume_ring(weft_core_* core) {
  const volatile struct ring* const ring = &status_of(core)->trace;
  const uint32_t slots = ring->slots;
  const uint32_t newest = ring->next - 1 - ring->lap;
  if (slots < LEAST_SLOTS || slots > core->most_slots || newest >= slots) return false;
  core->lanes[TRACE].slot_count = slots;
  core->lanes[TRACE].records =
      core->lanes[TRACE].slots + (uintptr_t)newest * SLOT_WORDS + CHUNK_WORDS;
  return true;
}

static bool start(weft_core_* core, const volatile struct header* header, const char* name,
                  weft_role role) {
  core->area = area_of(header, core->number);
  uint8_t* const gates = (uint8_t*)core->area + 2 * LINE_BYTES + whole_lines(gate_count());
  const char* const limit = core->area + header->core_bytes;
  uint64_t* const catalogue = (uint64_t*)((uintptr_t)gates + whole_lines(gate_count()));
  const uint64_t* const catalogue_end = write_catalogue(catalogue, limit);
  if (catalogue_end == NULL || gate_count() > UINT16_MAX) return false;

  const uintptr_t first_slot = whole_lines((uintptr_t)catalogue_end);
  const uint32_t slots = (uint32_t)(((uintptr_t)limit - first_slot) / (SLOT_WORDS * sizeof(word)));
  if (slots < 2 * LEAST_SLOTS) return false;
  const uint32_t share = LEAST_SLOTS + slots / 16;
  core->lanes[LIVE].slot_count = share < MAX_LIVE_SLOTS ? share : MAX_LIVE_SLOTS;
  core->lanes[LIVE].slots = (uint64_t*)first_slot;
  core->most_slots = slots - core->lanes[LIVE].slot_count;
  core->lanes[TRACE].slots =
      core->lanes[LIVE].slots + (uintptr_t)core->lanes[LIVE].slot_count * SLOT_WORDS;
  core->lanes[LIVE].next = core->lanes[TRACE].next = NULL;
  core->lanes[LIVE].end = core->lanes[TRACE].end = 0;
  core->depth = 0;
  core->gates = gates;
  join_time(core, header);

  volatile struct status* const status = status_of(core);
  const bool is_warm = describe(core, catalogue, catalogue_end, name, role) && resume_ring(core);
  if (!is_warm) {
    status->key = status->too_deep = 0;
    status->live.first = status->live.next;
  }
  status->live.slots = core->lanes[LIVE].slot_count;
  /* Until the heartbeat, the time there is not of this boot. */
  status->beats = status->beats | 1;
  CLEAN(*status);
  status->boot = header->boot;
  beat(core);
  /* The reader tells apart the ids of different devices and boots by these top 16 bits. */
  core->last_task = (uint64_t)(0xffff0000 | core->number << 4) << 32 | (uint32_t)core->time;
  obey(core, !is_warm);
  status->key = core->key;
  CLEAN(*status);
  return true;
}

bool weft_core_start(void* memory, uint32_t number, const char* name, weft_role role) {
  const volatile struct header* const header = (const volatile struct header*)memory;
  weft_core_* const core = this_core();
  const uintptr_t interrupts = weft_port_mask();
  weft_port_invalidate(header, LINE_BYTES);
  /* A port may give two cores one number, and a linker script may pad the sites. */
  volatile uintptr_t site_bytes = (uintptr_t)__stop_weft_sites - (uintptr_t)__start_weft_sites;
  bool started = (core->gates == NULL || core->number == number) &&
                 site_bytes % sizeof(weft_site_) == 0 && header->check == check_of(header) &&
                 number < header->cores;
  if (started) {
    core->gates = NULL;
    core->number = number;
    started = start(core, header, name, role);
  }
  weft_port_unmask(interrupts);
  WEFT_INSTANT_AS(WEFT_EVENT_ALWAYS, "weft", "core started", WEFT_INT("boot", header->boot));
  return started;
}
