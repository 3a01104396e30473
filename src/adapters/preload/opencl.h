// Puts libweft-opencl.so, as a layer, in front of an OpenCL library that does not load it itself.
#pragma once

namespace weft::preload {

/// Whether `name` has the form of one.
inline bool is_opencl_function(const char* name) {
  return name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
}

/// What to call in place of `function`, which is some library's `name`.
void* opencl_stand_in(const char* name, void* function);
/// Whether any were made for the library that has `function`.
bool has_opencl_stand_ins(const void* function);

/// A loader looks these up in each driver. That does not make the driver the program's OpenCL.
bool is_asked_by_opencl_loaders(const char* name);

}  // namespace weft::preload
