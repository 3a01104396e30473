#include "python/record/frame.h"

#include "python/record/blocks.h"
#include "python/record/context_managers.h"
#include "python/record/pool.h"

namespace weft::python {
namespace {

struct Frame {
  PyObject head;
  weft_frame handle;
  bool is_open = true;
  /// A copy of it may end the frame.
  bool is_pickled = false;
  Ref scope{};
};

PyTypeObject* frame_type;
Pool<Frame> frames;

Frame& frame_of(PyObject* object) { return *reinterpret_cast<Frame*>(object); }

template <auto finish>
void close(Frame& frame) {
  if (std::exchange(frame.is_open, false)) finish(frame.handle);
}

template <auto finish>
PyObject* close_frame(PyObject* self, PyObject*) {
  close<finish>(frame_of(self));
  return none();
}

/// An exception may come between a frame's begin and its `with`. Then nothing else can end it.
void delete_frame(PyObject* self) {
  Frame& frame = frame_of(self);
  if (frame.is_open && !frame.is_pickled && PyErr_Occurred() != nullptr)
    close<weft_frame_drop>(frame);
  exit_abandoned_block(scope_of(frame.scope.get()));
  frames.destroy_object(self);
}

PyObject* enter_frame(PyObject* self, PyObject* const*, Py_ssize_t) {
  return enter_block(scope_of(frame_of(self).scope.get())) ? new_reference(self) : nullptr;
}

PyObject* exit_frame(PyObject* self, PyObject* const*, Py_ssize_t) {
  Frame& frame = frame_of(self);
  close<weft_frame_end>(frame);
  exit_block(scope_of(frame.scope.get()));
  return none();
}

PyObject* scope_for_frame(PyObject* self, PyObject*) {
  return new_scope(Scope::kFrame, frame_of(self).handle.id).release();
}

PyObject* handle_of_frame(PyObject* self, void*) {
  return wrap_handle(frame_of(self).handle).release();
}

PyObject* reduce_frame(PyObject* self, PyObject*) {
  const Ref restore = attribute(Ref(PyImport_ImportModule("weft._record")), "restore_frame");
  if (!restore) return nullptr;
  Frame& frame = frame_of(self);
  frame.is_pickled = true;
  return Py_BuildValue("O(Ni)", restore.get(), handle_of_frame(self, nullptr), int{frame.is_open});
}

PyObject* restore_frame(PyObject*, PyObject* values) {
  PyObject* bytes = nullptr;
  int is_open = 0;
  weft_frame handle;
  if (PyArg_ParseTuple(values, "Op", &bytes, &is_open) == 0 || !read_handle(bytes, handle))
    return nullptr;
  PyObject* object = make_frame(handle);
  if (object == nullptr) return nullptr;
  frame_of(object).is_open = is_open != 0;
  frame_of(object).is_pickled = true;
  return object;
}

}  // namespace

PyObject* make_frame(weft_frame handle) {
  Ref scope = new_scope(Scope::kFrame, handle.id);
  PyObject* object = scope ? frames.make_object(frame_type, handle) : nullptr;
  if (object != nullptr) frame_of(object).scope = std::move(scope);
  return object;
}

bool add_frames(PyObject* module) {
  static PyMethodDef methods[] = {
      enter_method(enter_frame),
      exit_method(exit_frame),
      {"scope", scope_for_frame, METH_NOARGS,
       "scope($self, /)\n--\n\nFor a block that works for this frame, and does not end it."},
      {"end", close_frame<weft_frame_end>, METH_NOARGS,
       "end($self, /)\n--\n\nDoes nothing if the frame has ended already."},
      {"drop", close_frame<weft_frame_drop>, METH_NOARGS,
       "drop($self, /)\n--\n\nEnds a frame that was given up."},
      {"__reduce__", reduce_frame, METH_NOARGS, "__reduce__($self, /)\n--\n\n"},
      {},
  };
  static PyGetSetDef properties[] = {{"_handle", handle_of_frame}, {}};
  static PyMethodDef functions[] = {{"restore_frame", restore_frame, METH_VARARGS}, {}};
  constexpr const char* kDoc =
      "A frame that Stream.frame has begun. Hand it to any thread, or pickle it for a process.\n\n"
      "`with frame:` works for the frame, and ends it with the block.";
  frame_type =
      add_context_manager(module, "weft.Frame", sizeof(Frame), methods, delete_frame,
                          {Py_tp_doc, const_cast<char*>(kDoc)}, {Py_tp_getset, properties});
  return frame_type != nullptr && PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace weft::python
