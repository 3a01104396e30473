// The frames that Python 3.10 and 3.11 hand to an evaluation hook. No function reads them, so these
// are their layouts, which those versions keep for good.
#pragma once

#include <cstddef>
#include <cstdint>

#include "adapters/python/cpython.h"

extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
PyAPI_FUNC(int) PyCode_Addr2Line(PyObject* code, int offset);
// NOLINTEND(readability-identifier-naming)
}

namespace weft::python::probes {

constexpr int8_t kFrameIsSuspended = -1;

/// PyFrameObject.
struct Frame310 {
  PyVarObject head;
  void* caller;
  PyObject* code;
  void* builtins_to_trace[5];
  int stack_depth;
  char trace_flags[2];
  PyObject* generator;
  int last_instruction;
  int line_and_block[2];
  int8_t state;
  int blocks[20][3];
  PyObject* locals[2];

  static const Frame310* of(PyObject* frame) { return reinterpret_cast<Frame310*>(frame); }
  static bool only_makes_generator() { return false; }
  bool is_fresh() const { return last_instruction < 0; }
  bool is_suspended() const { return state == kFrameIsSuspended; }
  int line() const { return PyCode_Addr2Line(code, 2 * last_instruction); }
  void keep_calls_visible() {}
};

/// _PyInterpreterFrame.
struct Frame311 {
  /// PyFunctionObject.
  struct FunctionObject {
    PyObject head;
    void* globals_to_vectorcall[14];
    uint32_t version;
  };
  /// PyFrameObject.
  struct FrameObject {
    PyObject head;
    void* caller;
    const Frame311* frame;
  };
  /// PyCodeObject.
  struct CodeObject {
    PyVarObject head;
    void* constants_to_exception_table[3];
    int flags_and_counts[12];
    void* local_names_to_lines[9];
    int first_traceable;
    void* extra;
    uint8_t instructions[1];
  };
  /// What a generator has just before its frame.
  struct GeneratorTail {
    void* origin;
    char flags[3];
    int8_t state;
  };

  FunctionObject* function;
  void* namespaces[3];
  PyObject* code;
  void* object_and_caller[2];
  const uint8_t* last_instruction;
  int stack_top;
  bool is_entry;
  char owner;
  PyObject* locals[2];

  static const Frame311* of(PyObject* frame) {
    return reinterpret_cast<FrameObject*>(frame)->frame;
  }
  /// Of a generator's function: the call that returns the generator, and runs none of its body.
  bool only_makes_generator() const { return owner != kOwnedByGenerator; }
  bool is_fresh() const { return *last_instruction == kReturnGenerator; }
  bool is_suspended() const {
    return (reinterpret_cast<const GeneratorTail*>(this) - 1)->state == kFrameIsSuspended;
  }
  int line() const {
    const uint8_t* first = reinterpret_cast<const CodeObject*>(code)->instructions;
    return PyCode_Addr2Line(code, static_cast<int>(last_instruction - first));
  }

  /// Once `a[i]` is hot, it runs __getitem__ without the hook, unless that function's version
  /// exceeds 16 bits. The interpreter gives out versions from 1 up, so we take them from the top.
  void keep_calls_visible() {
    static uint32_t next_version = UINT32_MAX;
    if (function->version <= UINT16_MAX && next_version > UINT32_MAX / 2)
      function->version = next_version--;
  }

 private:
  static constexpr char kOwnedByGenerator = 1;
  static constexpr uint8_t kReturnGenerator = 75;
};

}  // namespace weft::python::probes
