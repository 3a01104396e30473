// Puts libweft-opencl.so, as a layer, in front of an OpenCL library that does not load it itself.
// It is a part of the preload.
//
// A stand-in jumps through its library's table, which at first leads to the library itself. The
// first library to give the program a device or a context is offered to the layer, and the table
// then leads there. By that time a loader that has layers has taken ours, which refuses a second
// offer. Where one library forwards to another, the inner one returns first, and sees every call.
#define CL_TARGET_OPENCL_VERSION 300

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <type_traits>

#include "adapters/opencl/functions.h"
#include "adapters/preload/hook.h"
#include "adapters/preload/loader.h"
#include "adapters/preload/places.h"

namespace weft::preload {
namespace {

using Table = cl_icd_dispatch;

/// Each is owned by the first segment of a library.
Places libraries;
Table tables[kPlaces];

pthread_mutex_t offer_lock = PTHREAD_MUTEX_INITIALIZER;
std::atomic<bool> was_offered;

/// Calls `visit<&Table::function>("function")` for each function.
template <class Visit>
void for_each_function(Visit visit) {
#define WEFT_VISIT(function) visit.template operator()<&Table::function>(#function);
  WEFT_OPENCL_FUNCTIONS(WEFT_VISIT)
}

const void* start_of(const Object& library) {
  for (const Object::Segment& segment : library.segments()) {
    if (segment.p_type == PT_LOAD) return reinterpret_cast<void*>(library.bias() + segment.p_vaddr);
  }
  return nullptr;
}

template <class Result, class... Arguments>
Result unsupported(Arguments... /*arguments*/) {
  if constexpr (std::is_same_v<Result, cl_int>) return CL_INVALID_OPERATION;
  return Result();
}

/// A layer expects every function, as a loader has them, also of a library for an older OpenCL.
Table functions_of(const Object& library) {
  Table table{};
  for_each_function([&]<auto kFunction>(const char* name) {
    auto& function = table.*kFunction;
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(library.find(name));
    if (function == nullptr) function = unsupported;
  });
  return table;
}

[[gnu::noinline]] void offer_to_layer(size_t place) {
  const int saved = errno;
  // Outside our lock, since a thread that waits for that may hold the dynamic loader's.
  const auto init_layer =
      reinterpret_cast<pfn_clInitLayer>(load_adapter("libweft-opencl.so", "clInitLayer", "OpenCL"));
  const Table driver = functions_of(Object::at(libraries.owner(place)));
  dlerror();

  pthread_mutex_lock(&offer_lock);
  cl_uint count = 0;
  const Table* layer = nullptr;
  if (!was_offered && init_layer != nullptr &&
      init_layer(sizeof driver / sizeof(void*), &driver, &count, &layer) == CL_SUCCESS) {
    for_each_function([&]<auto kFunction>(const char* /*name*/) {
      __atomic_store_n(&(tables[place].*kFunction),
                       (layer->*kFunction != nullptr ? *layer : driver).*kFunction,
                       __ATOMIC_RELEASE);
    });
  }
  was_offered = true;
  pthread_mutex_unlock(&offer_lock);
  errno = saved;
}

template <auto kOne, auto kOther>
constexpr bool kSameFunction = false;
template <auto kFunction>
constexpr bool kSameFunction<kFunction, kFunction> = true;

template <size_t kPlace, auto kFunction, class Result, class... Arguments>
Result forward(Arguments... arguments) {
  const auto function = __atomic_load_n(&(tables[kPlace].*kFunction), __ATOMIC_ACQUIRE);
  constexpr bool kGivesDevices = kSameFunction<kFunction, &Table::clGetDeviceIDs>;
  if constexpr (kGivesDevices || kSameFunction<kFunction, &Table::clCreateContext> ||
                kSameFunction<kFunction, &Table::clCreateContextFromType>) {
    const Result result = function(arguments...);
    // Zero is CL_SUCCESS of the first, and the null context of the others.
    if ((result == Result()) == kGivesDevices && !was_offered) offer_to_layer(kPlace);
    return result;
  } else {
    return function(arguments...);
  }
}

template <auto kFunction>
void* stand_in_at(size_t place, void* function) {
  using Function = std::remove_reference_t<decltype(tables[0].*kFunction)>;
  Function none = nullptr;
  __atomic_compare_exchange_n(&(tables[place].*kFunction), &none,
                              reinterpret_cast<Function>(function), false, __ATOMIC_ACQ_REL,
                              __ATOMIC_ACQUIRE);
  return for_place(place, []<size_t kPlace> {
    const Function stand_in = forward<kPlace, kFunction>;
    return reinterpret_cast<void*>(stand_in);
  });
}

std::optional<size_t> place_of(const Object& library) {
  if (!library.exists()) return std::nullopt;
  if (const std::optional<size_t> known = libraries.find(start_of(library))) return known;
  if (library.find("clGetDeviceIDs") == nullptr) return std::nullopt;
  const std::optional<size_t> place = libraries.find_or_take(start_of(library));
  // Its table would outlast it.
  if (place) library.keep_loaded();
  return place;
}

bool has_form_of_function(const char* name) {
  return name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
}

bool has_stand_ins(const Object& library) {
  return library.exists() && libraries.find(start_of(library));
}

/// A loader looks these up in each driver. That does not make the driver the program's OpenCL.
bool is_asked_by_loaders(const char* name) {
  return same_text(name, "clGetExtensionFunctionAddress") || same_text(name, "clGetPlatformInfo");
}

void* stand_in_for(const char* name, void* function, FoundBy found_by) {
  if (found_by == FoundBy::kDlsym && is_asked_by_loaders(name) &&
      !has_stand_ins(Object::at(function))) {
    return function;
  }
  void* (*make)(size_t place, void* function) = nullptr;
  for_each_function([&]<auto kFunction>(const char* known) {
    if (same_text(name, known)) make = stand_in_at<kFunction>;
  });
  const std::optional<size_t> place =
      make != nullptr ? place_of(Object::at(function)) : std::nullopt;
  return place ? make(*place, function) : function;
}

}  // namespace

constinit const Hook opencl_hook{has_form_of_function, stand_in_for};

}  // namespace weft::preload
