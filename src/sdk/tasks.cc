#include <string.h>
#include <weft/weft.h>

#include "sdk/catalogue.h"
#include "sdk/engines.h"
#include "sdk/process.h"
#include "sdk/site_event.h"
#include "sdk/writer.h"

using namespace weft::format;
using namespace weft::sdk;

namespace {

void write_stage(RecordType type, weft_task task) {
  if (task.id != 0) write_event(type, 0, {task.id});
}

void write_link(RecordType type, weft_task task, uint64_t other, uint16_t kind = 0) {
  if (task.id != 0 && other != 0) write_event(type, kind, {task.id, other});
}

/// Writes `items` after the words of `first`, in as many records as that takes.
template <class Item>
void write_list(RecordType type, uint16_t id, std::initializer_list<Word> first, const Item* items,
                size_t count) {
  constexpr size_t kItemWords = sizeof(Item) / sizeof(Word);
  const size_t most = (kMaxPayloadWords - first.size()) / kItemWords;
  for (size_t written = 0; written < count; written += most) {
    const size_t taken = count - written < most ? count - written : most;
    const size_t words = first.size() + taken * kItemWords;
    Event event(1 + words);
    if (!event) continue;
    Word* payload = event.payload();
    for (const Word word : first) *payload++ = word;
    memcpy(payload, items + written, taken * sizeof(Item));
    event.add(type, id, words);
    if (type == RecordType::kRunsAt) event.mark_backdated();
  }
}

static_assert(WEFT_STAGE_WAIT == int{kWaitBit} && WEFT_STAGE_DONE == int{kDoneBit} &&
              WEFT_STAGE_RELEASE == int{kReleaseBit});
static_assert(sizeof(weft_task) == sizeof(Word) && sizeof(weft_run) == 3 * sizeof(Word));

}  // namespace

weft_device weft_device_open(const char* name) {
  if (name == nullptr) return {};
  const weft_device device{name_id(name)};
  Draft note(RecordType::kDeviceName);
  note.payload().word(device.id).text(name);
  declare(note, Share::kHandle);
  return device;
}

weft_engine weft_engine_open(weft_device device, const char* name) {
  if (device.id == 0 || name == nullptr) return {};
  const weft_engine engine{name_id(name, device.id)};
  Draft note(RecordType::kEngineName);
  note.payload().word(engine.id).word(device.id).text(name);
  remember_engine(declare(note, Share::kHandle));
  return engine;
}

weft_task weft_task_create(const char* name) {
  return weft_task_create_as(name, WEFT_TASK_COMPUTE);
}

weft_task weft_task_create_as(const char* name, weft_task_kind kind) {
  const weft_task task{unique_id()};
  if (!is_recording()) return task;
  Event event(kMaxRecordWords);
  if (event) {
    event.add(RecordType::kTaskCreate, kind,
              Packer(event.payload()).word(task.id).text(name).words());
  }
  return task;
}

void weft_task_args_(const weft_site_* site, weft_task task, const uint64_t* values,
                     unsigned shape) {
  if (task.id == 0) return;
  const Arguments arguments{values, shape};
  SiteEvent event(*site, arguments.payload_words(1));
  if (event) event.add(RecordType::kTaskArgs, {task.id}, arguments);
}

void weft_task_add_frame(weft_task task, weft_frame frame) {
  write_link(RecordType::kTaskFrame, task, frame.id);
}

void weft_task_depend(weft_task task, weft_task after) {
  write_link(RecordType::kTaskDepend, task, after.id);
}

void weft_task_submit(weft_task task, weft_device device) {
  write_link(RecordType::kTaskSubmit, task, device.id);
}

void weft_task_start(weft_task task, weft_engine engine) {
  if (records_engine(engine)) write_link(RecordType::kTaskStart, task, engine.id);
}

void weft_task_finish(weft_task task, weft_engine engine) {
  if (records_engine(engine)) write_link(RecordType::kTaskFinish, task, engine.id);
}

void weft_task_wait(weft_task task) { write_stage(RecordType::kTaskWait, task); }

void weft_task_done(weft_task task) { write_stage(RecordType::kTaskDone, task); }

void weft_task_release(weft_task task) { write_stage(RecordType::kTaskRelease, task); }

weft_scope weft_task_scope_begin(weft_task task) {
  return begin_scope_for(RecordType::kTaskScope, task.id);
}

void weft_stall_begin(weft_task task, weft_engine engine, weft_stall_kind kind) {
  if (records_stall(engine, kind)) write_link(RecordType::kStallBegin, task, engine.id, kind);
}

void weft_stall_end(weft_task task, weft_engine engine, weft_stall_kind kind) {
  if (records_stall(engine, kind)) write_link(RecordType::kStallEnd, task, engine.id, kind);
}

void weft_task_run_at(weft_task task, weft_engine engine, weft_clock clock, uint64_t start_ticks,
                      uint64_t finish_ticks) {
  if (task.id == 0 || clock.id == 0 || !records_engine(engine)) return;
  write_event(RecordType::kRunAt, 0, {task.id, engine.id, clock.id, start_ticks, finish_ticks});
}

void weft_stall_at(weft_task task, weft_engine engine, weft_stall_kind kind, weft_clock clock,
                   uint64_t begin_ticks, uint64_t end_ticks) {
  if (task.id == 0 || clock.id == 0 || !records_stall(engine, kind)) return;
  write_event(RecordType::kStallAt, kind, {task.id, engine.id, clock.id, begin_ticks, end_ticks});
}

void weft_slice_at_(const weft_site_* site, weft_task task, weft_engine engine, weft_clock clock,
                    uint64_t begin_ticks, uint64_t end_ticks, const uint64_t* values,
                    unsigned shape) {
  if (clock.id == 0 || !records_engine(engine)) return;
  const Arguments arguments{values, shape};
  SiteEvent event(*site, arguments.payload_words(5));
  if (!event) return;
  event.add(RecordType::kSliceAt, {task.id, engine.id, clock.id, begin_ticks, end_ticks},
            arguments);
  event.mark_backdated();
}

weft_task weft_task_enqueue(const weft_command* command) {
  if (command == nullptr) return {};
  const weft_task task{unique_id()};
  if (!is_recording()) return task;
  const bool has_sizes =
      command->global_size != nullptr && command->dimensions <= EnqueueId::kMostDimensions;
  const EnqueueId id{static_cast<uint8_t>(command->kind),
                     static_cast<uint8_t>(has_sizes ? command->dimensions : 0)};
  Event event(kMaxRecordWords);
  if (!event) return task;

  Word* end = event.payload();
  *end++ = task.id;
  *end++ = command->device.id;
  *end++ = command->after.id;
  *end++ = command->bytes;
  for (size_t i = 0; i < id.dimensions; ++i) {
    *end++ = command->global_size[i];
    *end++ = command->local_size != nullptr ? command->local_size[i] : 0;
  }
  // Packer goes byte by byte, which would be most of the cost here. It is for names that it must
  // cut.
  const size_t length = command->name != nullptr ? strlen(command->name) : SIZE_MAX;
  if (length <= kMaxTextBytes) {
    end[length / sizeof(Word)] = 0;
    memcpy(end, command->name, length);
    end += length / sizeof(Word) + 1;
  } else {
    end += Packer(end).text(command->name).words();
  }
  event.add(RecordType::kTaskEnqueue, id.pack(), end - event.payload());
  return task;
}

void weft_tasks_reach(const weft_task* tasks, unsigned count, unsigned stages) {
  if (tasks == nullptr || !is_recording()) return;
  write_list(RecordType::kTaskStages, static_cast<uint16_t>(stages), {}, tasks, count);
}

void weft_tasks_run_at(const weft_run* runs, unsigned count, weft_engine engine, weft_clock clock) {
  if (runs == nullptr || clock.id == 0 || !records_engine(engine)) return;
  write_list(RecordType::kRunsAt, 0, {engine.id, clock.id}, runs, count);
}
