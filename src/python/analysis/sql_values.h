// SQL's values, from Python and back.
#pragma once

#include <memory>
#include <vector>

#include "analysis/sql/parameters.h"
#include "analysis/sql/result_column.h"
#include "python/analysis/objects.h"

namespace weft::python {

/// Each is freed once no data frame or Arrow array uses it.
using Columns = std::vector<std::shared_ptr<const sql::ResultColumn>>;

/// From a list of pairs: a name or None, and a value.
std::shared_ptr<const sql::Parameters> parameters_from(PyObject* pairs);

/// The fields of `Column` in python/weft/tables.py.
Object describe_column(const std::shared_ptr<const sql::ResultColumn>& column);

}  // namespace weft::python
