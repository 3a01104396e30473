find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(weft_test_support STATIC support/main.cc support/shared_data.cc support/shell.cc
            support/tour.cc)
target_include_directories(weft_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(weft_test_support PUBLIC weft_base GTest::gtest rapidcheck)
target_compile_definitions(weft_test_support PUBLIC
  WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  WEFT_BINARY_DIR="${PROJECT_BINARY_DIR}"
  WEFT_LIBRARY_DIR="${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}"
  WEFT_SANITIZER="${WEFT_SANITIZER}")

# The tests of one folder, as the program <name>_test. NEEDS names the programs that they run.
function(weft_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;NEEDS")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE weft_test_support weft_parallel ${arg_LIBRARIES})
  if(arg_NEEDS)
    add_dependencies(${name}_test ${arg_NEEDS})
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 600 LABELS "${name}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
