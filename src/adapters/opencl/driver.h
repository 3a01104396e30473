// The OpenCL below this layer, and the manners of a guest in another program.
//
// A driver may hold its own locks while it calls us back, so no lock of ours is ever held across a
// call into it.
#pragma once

#include <CL/cl_icd.h>

#include <cerrno>
#include <cstring>
#include <exception>
#include <memory>
#include <string>

namespace weft::opencl {

/// The next layer, or the loader's way to the driver. Calls through it leave no slice.
inline cl_icd_dispatch driver;

/// The answer to a clGet…Info query; zero if it fails.
template <class Value, class Query, class Object>
Value info(Query query, Object object, cl_uint name) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  return query(object, name, sizeof(Value), &value, nullptr) == CL_SUCCESS ? value : Value{};
}

/// The same for text; empty if it fails.
template <class Query, class Object>
std::string text_info(Query query, Object object, cl_uint name) {
  char usual[64];
  if (query(object, name, sizeof usual, usual, nullptr) == CL_SUCCESS)
    return {usual, strnlen(usual, sizeof usual)};
  size_t size = 0;
  if (query(object, name, 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  query(object, name, size, text.data(), nullptr);
  text.resize(std::strlen(text.c_str()));
  return text;
}

/// Answers a clGet…Info query with `size` bytes.
inline cl_int answer(const void* bytes, size_t size, size_t room, void* value, size_t* size_out) {
  if (value != nullptr && room < size) return CL_INVALID_VALUE;
  if (value != nullptr && size > 0) std::memcpy(value, bytes, size);
  if (size_out != nullptr) *size_out = size;
  return CL_SUCCESS;
}

/// Does work of the layer's own. The program sees neither its errno nor its want of memory.
template <class Work>
void unnoticed(Work work) {
  const int saved = errno;
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only the trace is poorer.
  }
  errno = saved;
}

/// The process's one T. It is never destroyed: the driver's threads outlive static destructors.
template <class T>
[[gnu::always_inline]] inline T& lasting() {
  static T* const instance = std::make_unique<T>().release();
  return *instance;
}

}  // namespace weft::opencl
