add_executable(what_if_pipelines EXCLUDE_FROM_ALL
  accelerator.cc main.cc pipelines.cc stage.cc stream.cc threads.cc)
target_link_libraries(what_if_pipelines PRIVATE weft::weft Threads::Threads)
add_dependencies(benchmarks what_if_pipelines)
