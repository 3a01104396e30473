#include "python/analysis/sql_values.h"

#include <fmt/core.h>

#include "base/error.h"

namespace weft::python {
namespace {

/// Borrows from `object`.
sql::Value value_from(PyObject* object, const std::string& parameter) {
  if (object == Py_None) return sql::Null();
  if (PyUnicode_Check(object)) return utf8_of(object);
  if (PyBytes_Check(object)) {
    return sql::Blob{{PyBytes_AsString(object), static_cast<size_t>(PyBytes_Size(object))}};
  }
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (!PyLong_Check(object)) {
    const Object type = own(PyObject_GetAttrString(own(PyObject_Type(object)).get(), "__name__"));
    PyErr_Format(PyExc_TypeError, "SQL parameter %s: use None, a number, str or bytes, not %S",
                 parameter.c_str(), type.get());
    throw Raised();
  }
  int overflow = 0;
  const int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return integer;
  throw Error(fmt::format("SQL parameter {}: the integer does not fit in 64 bits", parameter));
}

Object object_from(const sql::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return own(PyLong_FromLongLong(*integer));
  if (const auto* real = std::get_if<double>(&value)) return own(PyFloat_FromDouble(*real));
  if (const auto* text = std::get_if<std::string_view>(&value)) return text_object(*text);
  if (const auto* blob = std::get_if<sql::Blob>(&value)) {
    const std::string_view bytes = blob->bytes;
    return own(PyBytes_FromStringAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
  }
  return own(Py_NewRef(Py_None));
}

}  // namespace

std::shared_ptr<const sql::Parameters> parameters_from(PyObject* pairs) {
  auto parameters = std::make_shared<sql::Parameters>();
  for (size_t number = 1; PyObject * pair : items_of(pairs)) {
    const char* name = nullptr;
    PyObject* value = nullptr;
    if (PyArg_ParseTuple(pair, "zO", &name, &value) == 0) throw Raised();
    if (name == nullptr) {
      parameters->add(value_from(value, std::to_string(number++)));
    } else {
      parameters->add(name, value_from(value, name));
    }
  }
  return parameters;
}

Object describe_column(const std::shared_ptr<const sql::ResultColumn>& column) {
  using enum sql::ResultColumn::Kind;
  const auto described = [&](const char* layout, const Object& objects) {
    const auto address = [](auto span) -> unsigned long long {
      return reinterpret_cast<uintptr_t>(span.data());
    };
    return own(Py_BuildValue("OsnKKOO", text_object(column->name()).get(), layout,
                             static_cast<Py_ssize_t>(column->size()), address(column->cells()),
                             address(column->kinds()), objects.get(),
                             capsule_of(column, "weft.column").get()));
  };
  if (column->kind() == kInteger) return described("integers", own(PyList_New(0)));
  if (column->kind() == kReal) return described("reals", own(PyList_New(0)));
  if (column->kind() == kText) {
    const StringPool& texts = column->texts();
    return described(
        "texts", list_of(texts.size(), [&](size_t i) { return text_object(texts[StringId(i)]); }));
  }
  return described("objects", list_of(column->size(),
                                      [&](size_t row) { return object_from(column->value(row)); }));
}

}  // namespace weft::python
