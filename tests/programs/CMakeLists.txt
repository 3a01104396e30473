# Traced programs, for the tests of other folders.
add_executable(scenario scenario.cc api_scenarios.cc hazard_scenarios.cc load_scenarios.cc)
target_link_libraries(scenario PRIVATE weft::weft ${CMAKE_DL_LIBS})

add_executable(tour tour.c)
target_link_libraries(tour PRIVATE weft::weft_static)
set_target_properties(tour PROPERTIES LINKER_LANGUAGE C)

add_executable(own_capture own_capture.c)
target_link_libraries(own_capture PRIVATE weft::weft)

add_executable(binding binding.c)
target_compile_definitions(binding PRIVATE LIBRARY="$<TARGET_FILE:weft_shared>")
target_include_directories(binding PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(binding PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(binding weft_shared)
add_executable(linked_binding binding.c)
target_link_libraries(linked_binding PRIVATE weft::weft_static)
set_target_properties(linked_binding PROPERTIES LINKER_LANGUAGE C)

add_library(horizon SHARED horizon.c)
add_executable(with_horizon tour.c)
target_link_libraries(with_horizon PRIVATE weft::weft horizon)
target_link_options(with_horizon PRIVATE LINKER:--no-as-needed)

# Linked statically, so that a copy runs for a user who cannot read the build tree.
add_executable(steps steps.cc)
target_link_libraries(steps PRIVATE weft::weft_static Threads::Threads)

add_executable(plugin_host plugin_host.c)
target_link_libraries(plugin_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(shared_plugin MODULE plugin.c)
target_link_libraries(shared_plugin PRIVATE weft::weft)
add_library(static_plugin MODULE plugin.c)
target_link_libraries(static_plugin PRIVATE weft::weft_static)

add_custom_target(traced_programs)
add_dependencies(traced_programs binding linked_binding scenario steps tour with_horizon
                 plugin_host shared_plugin static_plugin weft_cli)
