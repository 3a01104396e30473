# A sanitized library needs its runtime, and so the libc that it was built with.
if(WEFT_SANITIZER)
  return()
endif()
set(WEFT_OLD_SYSTEMS_DIR "" CACHE PATH
    "A folder with conda-forge's glibc-2.17/, glibc-2.28/ and ocl-icd-2.2/")

weft_add_test(portable SOURCES libc_test.cc opencl_test.cc NEEDS weft_cli weft_infer weft_static)
target_compile_definitions(portable_test PRIVATE
  OLD_SYSTEMS="${WEFT_OLD_SYSTEMS_DIR}" ONNXRUNTIME_DIR="${WEFT_ONNXRUNTIME_DIR}"
  ONNXRUNTIME_HEADERS="${ONNXRUNTIME_INCLUDE_DIR}" ONNX_MODELS_DIR="${WEFT_ONNX_MODELS_DIR}")
