# tools/packages.txt names the Debian package of each. What weft-agent needs is linked by name, not
# by path, so that the linker can choose the static library, also of a board's architecture.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(TRACEFS_INCLUDE_DIR tracefs.h PATH_SUFFIXES tracefs REQUIRED)
find_path(TRACEEVENT_INCLUDE_DIR event-parse.h PATH_SUFFIXES traceevent REQUIRED)
foreach(header CL/cl_layer.h elfutils/libdw.h fmt/core.h ini.h libiberty/demangle.h
               tsl/robin_map.h xxhash.h zlib.h zstd.h)
  string(MAKE_C_IDENTIFIER WEFT_FOLDER_OF_${header} folder)
  find_path(${folder} ${header} REQUIRED)
endforeach()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  find_path(WEFT_FOLDER_OF_capstone capstone/capstone.h REQUIRED)
endif()
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(utf8cpp INTERFACE IMPORTED)
target_include_directories(utf8cpp INTERFACE ${UTF8CPP_INCLUDE_DIR})

# Optional, for the Python adapter and package. Any version serves them all.
find_path(PYTHON_INCLUDE_DIR Python.h
          PATH_SUFFIXES python3.10 python3.11 python3.12 python3.13 python3.14 python3.15)

if(WEFT_BOARD_ONLY)
  return()
endif()
find_package(OpenCL REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE deflate REQUIRED)
find_package(TBB REQUIRED COMPONENTS tbb)
pkg_check_modules(editline REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_extra libevent_core)

# Optional, for weft serve and weft ctl. gRPC's own CMake package wants the plugin of every language.
pkg_check_modules(grpc IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin)
