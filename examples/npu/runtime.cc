#include "runtime.h"

#include <algorithm>
#include <cstddef>

#include "memory.h"
#include "operators.h"

namespace npu {
namespace {

constexpr uint64_t kPatienceNs = 5'000'000'000;

}  // namespace

Queue::Queue(const std::string& path) : memory_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
  if (memory_ < 0) throw failure("no accelerator is at " + path + "; start one with ./dev npu");
  if (lseek(memory_, 0, SEEK_END) >= NPU_TRACE_OFFSET) shared_ = &map_shared(memory_);
  if (shared_ == nullptr || read_word(shared_->is_ready) != 1)
    throw std::runtime_error("the accelerator at " + path + " is not running");
  for (size_t index = 0; slot_ == nullptr; ++index) {
    if (index == NPU_SLOTS) throw std::runtime_error("all the accelerator's slots are taken");
    // A process that was killed may have left a task in its slot.
    npu_slot& slot = shared_->slots[index];
    if (try_lock_byte(memory_, NPU_SHARED_OFFSET + index) &&
        read_word(slot.completed) == read_word(slot.submitted)) {
      slot_ = &slot;
    }
  }
  device_ = weft_device_open(shared_->settings.name);
}

Queue::~Queue() {
  munmap(shared_, sizeof *shared_);
  close(memory_);
}

void Queue::submit(const Model& model, std::span<const int8_t> input, uint32_t core) {
  WEFT_SCOPE("npu", "npu_submit");
  if (model.operators.size() > NPU_MAX_OPERATORS || model.weights.size() > NPU_WEIGHT_BYTES ||
      input.size() > NPU_TENSOR_BYTES) {
    throw std::length_error(model.name + " is too large for the accelerator");
  }
  task_ = weft_task_create(model.name.c_str());
  slot_->trace_id = task_.id;
  slot_->core = core;
  slot_->name[model.name.copy(slot_->name, sizeof slot_->name - 1)] = '\0';
  slot_->operator_count = static_cast<uint32_t>(model.operators.size());
  std::ranges::copy(model.operators, slot_->operators);
  std::ranges::copy(model.weights, slot_->weights);
  std::ranges::copy(input, slot_->input);
  slot_->ticket = weft_now_ns();
  // Before the device can see it.
  weft_task_submit(task_, device_);
  ++std::atomic_ref(slot_->submitted);
  ring(shared_->doorbell);
}

void Queue::await_slot() const {
  for (const uint64_t limit = weft_now_ns() + kPatienceNs;;) {
    const uint32_t interrupts = read_word(shared_->interrupts);
    if (read_word(slot_->completed) == slot_->submitted) return;
    if (weft_now_ns() > limit) throw std::runtime_error("the accelerator does not answer");
    sleep_while(shared_->interrupts, interrupts);
  }
}

std::vector<int8_t> Queue::wait() {
  WEFT_SCOPE("npu", "npu_wait");
  weft_task_wait(task_);
  await_slot();
  weft_task_done(task_);
  if (slot_->result == NPU_INVALID) throw std::runtime_error("the accelerator refuses the task");
  const uint32_t bytes = slot_->result == NPU_DONE
                             ? npu_output_bytes(&slot_->operators[slot_->operator_count - 1])
                             : 0;
  std::vector<int8_t> output(slot_->output, slot_->output + bytes);
  weft_task_release(task_);
  return output;
}

}  // namespace npu
