// The layouts of Arrow's C data and stream interfaces, which never change:
// https://arrow.apache.org/docs/format/CDataInterface.html
//
// Whoever holds one of these calls its `release`, which leaves that pointer null. A consumer may
// first move the struct, or any of its children, by copying it and nulling the original's pointer.
#pragma once

#include <cstdint>

namespace weft::python {

struct ArrowSchema {
  static constexpr int64_t kNullable = 2;

  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

}  // namespace weft::python
