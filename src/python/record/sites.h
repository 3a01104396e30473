// libweft's functions look a name up at each call. Its macros do not, since each use has a site
// that remembers the answer. This keeps such sites for the lines of Python that ran lately.
#pragma once

#include <weft/weft.h>

#include "python/record/values.h"

namespace weft::python {

/// A line of code, as far as can be told from the addresses of its constants.
struct SiteKey {
  PyObject* name;
  PyObject* category;
  PyObject* keys;

  bool operator==(const SiteKey&) const = default;
};

/// Whether a site has that very object as its name, which is then a result of to_text.
bool is_known_name(PyObject* name, PyObject* keys);

/// Does what weft_scope_begin does.
weft_scope begin_at_site(const SiteKey& key, const weft_arg* args, unsigned count);

}  // namespace weft::python
