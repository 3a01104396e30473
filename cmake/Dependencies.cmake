# tools/packages.txt names the Debian package of each. What weft-agent needs is linked by name, not
# by path, so that the linker can choose the static library.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(utf8cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(editline REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(zstd REQUIRED libzstd)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

# Optional. The adapter needs only the headers; the library is for its tests.
set(WEFT_ONNXRUNTIME_DIR "" CACHE PATH "A folder with ONNX Runtime's include/ and lib/")
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ${WEFT_ONNXRUNTIME_DIR}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
