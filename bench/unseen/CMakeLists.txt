# Pipelines with planted causes, on which explain is scored and never tuned. See ./score.
add_executable(unseen_pipelines EXCLUDE_FROM_ALL
               accelerator.cc actors.cc chains.cc clocks.cc contended.cc disk.cc hog.cc main.cc
               parallel.cc processes.cc run.cc truth.cc)
target_link_libraries(unseen_pipelines PRIVATE weft::weft Threads::Threads)
add_dependencies(benchmarks unseen_pipelines)
