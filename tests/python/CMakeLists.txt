# Debian's Python runs these with pytest, and they start the interpreters that they test.
set(WEFT_PYTHONS_DIR "" CACHE PATH "The folder in which ./dev keeps conda-forge's Pythons")
if(WEFT_SANITIZER STREQUAL address)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
set(environment WEFT_BINARY_DIR=${PROJECT_BINARY_DIR} WEFT_PYTHONS_DIR=${WEFT_PYTHONS_DIR}
                WEFT_SANITIZER_RUNTIME=${sanitizer_runtime} PYTHONDONTWRITEBYTECODE=1)
set(pytest /usr/bin/python3 -m pytest -q -rs -p no:cacheprovider)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  string(REPLACE test_ Python. name ${name})
  add_test(NAME ${name} COMMAND ${pytest} -m "not heavy" ${file})
  add_test(NAME ${name}.heavy COMMAND ${pytest} -m heavy ${file})
  set_tests_properties(${name} PROPERTIES LABELS python)
  set_tests_properties(${name}.heavy PROPERTIES LABELS heavy)
  set_tests_properties(${name} ${name}.heavy PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1800)
  if(sanitizer_runtime AND name MATCHES notebook)
    # These import the package themselves. ASan follows exceptions only if libstdc++ is there at first.
    set(runtime ${sanitizer_runtime}:libstdc++.so.6)
    set_property(TEST ${name} ${name}.heavy APPEND PROPERTY ENVIRONMENT
                 LD_PRELOAD=${runtime} WEFT_SANITIZER_RUNTIME=${runtime} ASAN_OPTIONS=detect_leaks=0)
  endif()
endforeach()
