# tools/packages.txt names the Debian package of each. What weft-agent needs is linked by name, not
# by path, so that the linker can choose the static library, also of a board's architecture.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(TRACEFS_INCLUDE_DIR tracefs.h PATH_SUFFIXES tracefs REQUIRED)
find_path(TRACEEVENT_INCLUDE_DIR event-parse.h PATH_SUFFIXES traceevent REQUIRED)
foreach(header CL/cl_layer.h fmt/core.h ini.h tsl/robin_map.h xxhash.h zlib.h zstd.h)
  string(MAKE_C_IDENTIFIER WEFT_FOLDER_OF_${header} folder)
  find_path(${folder} ${header} REQUIRED)
endforeach()
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(utf8cpp INTERFACE IMPORTED)
target_include_directories(utf8cpp INTERFACE ${UTF8CPP_INCLUDE_DIR})

# Optional. The adapter needs only the headers; the library is for its tests.
set(WEFT_ONNXRUNTIME_DIR "" CACHE PATH "A folder with ONNX Runtime's include/ and lib/")
unset(ONNXRUNTIME_INCLUDE_DIR CACHE)
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ${WEFT_ONNXRUNTIME_DIR}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

if(WEFT_BOARD_ONLY)
  return()
endif()
find_package(OpenCL REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED COMPONENTS tbb)
pkg_check_modules(editline REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_extra libevent_core)

# Optional, for weft serve and weft ctl. gRPC's own CMake package wants the plugin of every language.
pkg_check_modules(grpc IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin)
