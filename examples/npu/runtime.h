// What a program links to use the accelerator. It traces the host's side of each task.
#pragma once

#include <weft/weft.h>

#include <span>
#include <string>
#include <vector>

#include "interface.h"

namespace npu {

struct Model {
  std::string name;
  std::vector<npu_operator> operators;
  std::vector<int8_t> weights;
};

/// Runs one task at a time. Any number of processes may have any number of these, up to NPU_SLOTS.
class Queue {
 public:
  explicit Queue(const std::string& path);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  void submit(const Model& model, std::span<const int8_t> input, uint32_t core = NPU_ANY_CORE);
  /// Gives nothing if the device was reset meanwhile. Throws if it hangs, or refuses the task.
  std::vector<int8_t> wait();

 private:
  void await_slot() const;

  int memory_;
  npu_shared* shared_ = nullptr;
  npu_slot* slot_ = nullptr;
  weft_device device_{};
  weft_task task_{};
};

}  // namespace npu
