# Programs that do not use Weft, with planted delays. Explain is scored on them, and never tuned.
# See ./run. They are built as a user's release would be, whatever the preset.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/unmodified)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(CMAKE_C_STANDARD 11)
add_compile_options(-O2 -g -fomit-frame-pointer)
add_compile_definitions(_GNU_SOURCE)

add_library(unmodified_plants SHARED EXCLUDE_FROM_ALL plants.c)
add_library(unmodified_codec SHARED EXCLUDE_FROM_ALL codec.cc)
target_link_libraries(unmodified_codec PRIVATE unmodified_plants)

foreach(source gateway.c hog.c planner.cc player.cc servo.c simulator.cc tracker.cc)
  cmake_path(GET source STEM program)
  add_executable(unmodified_${program} EXCLUDE_FROM_ALL ${source})
  set_target_properties(unmodified_${program} PROPERTIES OUTPUT_NAME ${program})
  target_link_libraries(unmodified_${program} PRIVATE unmodified_plants Threads::Threads m)
  add_dependencies(benchmarks unmodified_${program})
endforeach()
target_link_libraries(unmodified_player PRIVATE unmodified_codec)
