#include "python/record/label.h"

#include <string.h>

#include "python/record/sites.h"

namespace weft::python {
namespace {

PyObject* default_category;

/// The digits of an int that is too large for a number. Python refuses decimals beyond a length.
Ref digits_of(PyObject* number) {
  if (Ref decimal{PyNumber_ToBase(number, 10)}) return decimal;
  PyErr_Clear();
  return Ref(PyNumber_ToBase(number, 16));
}

/// Sets the type of `arg`, and its value if that is a number. For WEFT_ARG_STR, the result is the
/// text, or null if an exception was raised.
Ref convert_argument(PyObject* value, weft_arg& arg) {
  arg.type = WEFT_ARG_INT;
  if (PyLong_CheckExact(value) && fits_int64(value, arg.value.i)) return nullptr;
  arg.type = WEFT_ARG_STR;
  if (value == Py_None) return Ref(PyObject_Str(value));
  if (is_str(value)) return to_text(value, arg.key);
  const Ref number = to_number(value, arg.key, "a number, a str or None");
  if (!number) return nullptr;
  if (PyFloat_Check(number.get())) {
    arg = {arg.key, WEFT_ARG_DOUBLE, {.d = PyFloat_AsDouble(number.get())}};
  } else if (fits_int64(number.get(), arg.value.i)) {
    arg.type = WEFT_ARG_INT;
  }
  return arg.type == WEFT_ARG_STR ? digits_of(number.get()) : nullptr;
}

}  // namespace

bool Label::prepare_default_category() {
  default_category = PyUnicode_InternFromString("app");
  return default_category != nullptr;
}

Label::~Label() {
  Py_DecRef(name_);
  if (args_ == nullptr) return;
  Py_DecRef(keys_);
  for (unsigned i = 0; i < text_count_; ++i) Py_DecRef(texts_[i]);
  PyMem_Free(args_);
}

bool Label::read(const char* function, PyObject* const* values, Py_ssize_t positional,
                 PyObject* keys) {
  if (positional == 1) return read(values[0], values + 1, keys);
  PyErr_Format(PyExc_TypeError,
               "%s() takes one positional argument, the name, and then keywords; it got %zd",
               function, positional);
  return false;
}

bool Label::read(PyObject* name, PyObject* const* values, PyObject* keys) {
  name_ = is_known_name(name, keys) ? new_reference(name) : to_text(name, "the name").release();
  category_ = default_category;
  return name_ != nullptr && (keys == nullptr || read_keywords(values, keys));
}

bool Label::reserve(size_t arguments) {
  args_ = static_cast<weft_arg*>(PyMem_Malloc(arguments * (sizeof(weft_arg) + 2 * sizeof(void*))));
  if (args_ == nullptr) return PyErr_NoMemory() != nullptr;
  texts_ = reinterpret_cast<PyObject**>(args_ + arguments);
  return true;
}

const char* Label::keep(Ref text) {
  return text ? utf8_of(texts_[text_count_++] = text.release()) : nullptr;
}

[[gnu::noinline]] bool Label::read_keywords(PyObject* const* values, PyObject* keys) {
  const Py_ssize_t given = PyTuple_Size(keys);
  if (!reserve(given)) return false;
  keys_ = new_reference(keys);
  for (Py_ssize_t i = 0; i < given; ++i) {
    const char* key = keep(to_text(PyTuple_GetItem(keys, i), "a key"));
    if (key == nullptr) return false;
    if (strcmp(key, "category") == 0) {
      if (keep(to_text(values[i], "the category")) == nullptr) return false;
      category_ = texts_[text_count_ - 1];
      continue;
    }
    weft_arg& arg = args_[count_++];
    arg.key = key;
    Ref text = convert_argument(values[i], arg);
    if (arg.type != WEFT_ARG_STR) continue;
    arg.value.s = keep(std::move(text));
    if (arg.value.s == nullptr) return false;
  }
  return true;
}

bool Label::copy(const Label& original) {
  name_ = new_reference(original.name_);
  category_ = original.category_;
  if (original.args_ == nullptr) return true;
  if (!reserve(original.count_ + 1)) return false;  // one more, for the category
  keys_ = new_reference(original.keys_);
  for (; count_ < original.count_; ++count_) args_[count_] = original.args_[count_];
  while (text_count_ < original.text_count_) keep(Ref(new_reference(original.texts_[text_count_])));
  return true;
}

Ref Label::keywords() const {
  Ref all(Py_BuildValue("{sO}", "category", category_));
  for (const weft_arg* arg = args_; all && arg != args_ + count_; ++arg) {
    const Ref value(arg->type == WEFT_ARG_STR      ? PyUnicode_FromString(arg->value.s)
                    : arg->type == WEFT_ARG_DOUBLE ? PyFloat_FromDouble(arg->value.d)
                                                   : PyLong_FromLongLong(arg->value.i));
    if (!value || PyDict_SetItemString(all.get(), arg->key, value.get()) != 0) return nullptr;
  }
  return all;
}

weft_scope Label::begin_slice() const {
  return begin_at_site({name_, category_, keys_}, args_, count_);
}

}  // namespace weft::python
