#pragma once

#include <weft/weft.h>

#include "python/record/values.h"

namespace weft::python {

/// The name, category and arguments of an event. It holds only strs, so it is in no cycle of
/// references. A function that returns false has raised an exception.
class Label {
 public:
  static bool prepare_default_category();

  Label() = default;
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
  ~Label();

  /// Reads the arguments of `function(name, /, *, category="app", **args)`.
  bool read(const char* function, PyObject* const* values, Py_ssize_t positional, PyObject* keys);
  /// `keys` is null, or a tuple with a key for each of `values`.
  bool read(PyObject* name, PyObject* const* values, PyObject* keys);
  bool copy(const Label& original);

  const char* name() const { return utf8_of(name_); }
  const char* category() const { return utf8_of(category_); }
  const weft_arg* args() const { return args_; }
  unsigned count() const { return count_; }

  weft_scope begin_slice() const;
  /// A dict of the keywords that would give this label again.
  Ref keywords() const;

 private:
  bool reserve(size_t arguments);
  bool read_keywords(PyObject* const* values, PyObject* keys);
  /// Keeps a result of to_text, and returns its bytes. Null if that is.
  const char* keep(Ref text);

  PyObject* name_ = nullptr;
  /// The default, or one of `texts_`.
  PyObject* category_ = nullptr;
  /// The tuple that was given. It is the same at each use of one line of code.
  PyObject* keys_ = nullptr;
  /// These two share one allocation.
  weft_arg* args_ = nullptr;
  PyObject** texts_ = nullptr;
  unsigned count_ = 0;
  unsigned text_count_ = 0;
};

}  // namespace weft::python
