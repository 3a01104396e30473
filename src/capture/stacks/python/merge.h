// Puts Python's frames among the native ones.
//
// Each Python frame knows an address in the native frame of the evaluation loop that runs it. So
// the two stacks are merged in the order of their addresses, which needs no symbols, and each loop
// gives way to its Python frames. The interpreter's own frames between Python's are left out.
#pragma once

#include <vector>

#include "capture/stacks/places.h"
#include "capture/stacks/python/reading.h"

namespace weft::stacks::python {

/// By its name, which a stripped interpreter has for most of that code.
bool is_evaluation_loop(const Place& place);

class Merger {
 public:
  /// For the last stack that `places` has named. `interpreter` is the id of the file that holds
  /// CPython.
  Merger(Places& places, uint64_t interpreter, const Reading& reading);

  /// For a thread that has not run between the two. False if they do not fit.
  bool merge_wait(Stack& stack) const;
  /// For a sample at `time`, after which the thread may have run on. `stack` stays as it is if the
  /// reading does not tell where the thread was.
  void merge_sample(Timestamp time, const RawStack& raw, Stack& stack) const;

 private:
  bool is_interpreters(const symbols::CodeAddress& code) const {
    return code.binary != nullptr && code.binary->id == interpreter_;
  }
  size_t native_index_of(const Frame& frame) const;
  size_t count_strangers() const;
  bool was_in_same_function(const RawStack& raw) const;
  void merge(size_t first_native, Stack& stack) const;

  Places& places_;
  const symbols::CallStack& calls_;
  uint64_t interpreter_;
  const Reading& reading_;
  /// By native frame.
  std::vector<uint64_t> stack_pointers_;
};

}  // namespace weft::stacks::python
