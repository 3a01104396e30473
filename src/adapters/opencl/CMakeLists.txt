add_library(weft_opencl MODULE
  device.cc device_clock.cc enqueue_hooks.cc event_hooks.cc held_events.cc layer.cc queue.cc
  queue_hooks.cc runs.cc task.cc tracker.cc watcher.cc)
target_compile_definitions(weft_opencl PRIVATE CL_TARGET_OPENCL_VERSION=300)
target_include_directories(weft_opencl PRIVATE ${PROJECT_SOURCE_DIR}/src )
target_link_libraries(weft_opencl PRIVATE weft::weft)
# The traced program may bring an older libstdc++. A driver may call back after dlclose.
target_link_options(weft_opencl PRIVATE -static-libstdc++ LINKER:-z,nodelete LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weft_opencl PROPERTIES
  OUTPUT_NAME weft-opencl
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${WEFT_ADAPTER_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/..")
# By this name, the preload finds a copy that a loader has opened.
target_link_options(weft_opencl PRIVATE LINKER:-soname,libweft-opencl.so)
weft_link_for_old_glibc(weft_opencl)
install(TARGETS weft_opencl LIBRARY DESTINATION ${WEFT_ADAPTER_DIR})
