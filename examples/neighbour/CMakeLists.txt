add_executable(weft_neighbour main.cc)
set_target_properties(weft_neighbour PROPERTIES OUTPUT_NAME noisy-neighbour)
target_link_libraries(weft_neighbour PRIVATE Threads::Threads)
