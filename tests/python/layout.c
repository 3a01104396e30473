// Prints C++ that compiles only if the recorder's Layout agrees with the Python whose headers this
// is built with. Those are not C++.
#include <stddef.h>
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <opcode.h>
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
#include <internal/pycore_frame.h>
#endif

#define EXPECT(ours, value) printf("static_assert(layout." #ours " == %zu);\n", (size_t)(value))
#define OFFSET(ours, type, field) EXPECT(ours, offsetof(type, field))
#define WORD(ours, field) EXPECT(ours, offsetof(_Py_DebugOffsets, field) / 8)

#if PY_MINOR_VERSION < 13
static void expect_layout(void) {
  printf("constexpr Layout layout = kOldLayouts[%d - kOldestMinor];\n", PY_MINOR_VERSION);
  OFFSET(first_interpreter, _PyRuntimeState, interpreters.head);
  OFFSET(next_interpreter, PyInterpreterState, next);
  OFFSET(next_thread, PyThreadState, next);
  OFFSET(pthread, PyThreadState, thread_id);
  OFFSET(c_frame, PyThreadState, cframe);
  OFFSET(file, PyCodeObject, co_filename);
  OFFSET(line_table, PyCodeObject, co_linetable);
  OFFSET(first_line, PyCodeObject, co_firstlineno);
  OFFSET(type, PyObject, ob_type);
  OFFSET(size, PyVarObject, ob_size);
  OFFSET(size, PyASCIIObject, length);
  OFFSET(type_name, PyTypeObject, tp_name);
  OFFSET(bytes_data, PyBytesObject, ob_sval);
  OFFSET(text_state, PyASCIIObject, state);
  EXPECT(ascii_data, sizeof(PyASCIIObject));
  EXPECT(unicode_data, sizeof(PyCompactUnicodeObject));
#if PY_MINOR_VERSION == 10
  OFFSET(first_thread, PyInterpreterState, tstate_head);
  OFFSET(previous_c_frame, CFrame, previous);
  OFFSET(root_c_frame, PyThreadState, root_cframe);
  OFFSET(current_frame, PyThreadState, frame);
  OFFSET(caller, PyFrameObject, f_back);
  OFFSET(code, PyFrameObject, f_code);
  OFFSET(instruction, PyFrameObject, f_lasti);
  OFFSET(name, PyCodeObject, co_name);
  OFFSET(bytecode, PyCodeObject, co_code);
#else
  OFFSET(first_thread, PyInterpreterState, threads.head);
  OFFSET(tid, PyThreadState, native_thread_id);
  OFFSET(previous_c_frame, _PyCFrame, previous);
  OFFSET(current_frame, _PyCFrame, current_frame);
  OFFSET(caller, _PyInterpreterFrame, previous);
  OFFSET(code, _PyInterpreterFrame, f_code);
  OFFSET(instruction, _PyInterpreterFrame, prev_instr);
  OFFSET(owner, _PyInterpreterFrame, owner);
  OFFSET(name, PyCodeObject, co_qualname);
  OFFSET(bytecode, PyCodeObject, co_code_adaptive);
#endif
}
#else
// If each word holds its own number, the layout shows which one it has taken.
static void expect_layout(void) {
  printf("constexpr Layout layout = layout_from({");
  for (int word = 0; word < 96; ++word) printf("%d, ", word);
  printf("}, %d);\n", PY_MINOR_VERSION);
  WORD(first_interpreter, runtime_state.interpreters_head);
  WORD(next_interpreter, interpreter_state.next);
  WORD(first_thread, interpreter_state.threads_head);
  WORD(next_thread, thread_state.next);
  WORD(tid, thread_state.native_thread_id);
  WORD(current_frame, thread_state.current_frame);
  WORD(caller, interpreter_frame.previous);
  WORD(code, interpreter_frame.executable);
  WORD(instruction, interpreter_frame.instr_ptr);
  WORD(owner, interpreter_frame.owner);
  WORD(file, code_object.filename);
  WORD(name, code_object.qualname);
  WORD(line_table, code_object.linetable);
  WORD(first_line, code_object.firstlineno);
  WORD(bytecode, code_object.co_code_adaptive);
  WORD(type, pyobject.ob_type);
  WORD(type_name, type_object.tp_name);
  WORD(size, bytes_object.ob_size);
  WORD(bytes_data, bytes_object.ob_sval);
  WORD(text_state, unicode_object.state);
  WORD(ascii_data, unicode_object.asciiobject_size);
  EXPECT(unicode_data - layout.ascii_data, sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject));
#if PY_MINOR_VERSION >= 14
  WORD(copy_index, interpreter_frame.tlbc_index);
  WORD(copies, code_object.co_tlbc);
#endif
}
#endif

int main(void) {
  puts("#include \"capture/stacks/python/layout.h\"");
  puts("using namespace weft::stacks::python;");
  expect_layout();
#if PY_MINOR_VERSION >= 11 && PY_MINOR_VERSION <= 13
  EXPECT(returns[0], RETURN_VALUE);
#endif
#ifdef RETURN_CONST
  EXPECT(returns[1], RETURN_CONST);
#endif
}
