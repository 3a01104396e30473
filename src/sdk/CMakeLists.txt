set(sources address_space.cc agent.cc beacon.cc buffer_file.cc buffer_memory.cc catalogue.cc
            clocks.cc control.cc engines.cc enlist.cc events.cc frames.cc functions.cc gates.cc
            lease.cc loaded_objects.cc log.cc prctl.cc process.cc requests.cc run_time_site.cc
            spans.cc tasks.cc unreported.cc watch.cc writer.cc)
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_source_files_properties(agent.cc PROPERTIES COMPILE_DEFINITIONS WEFT_LIB_TO_BIN="${lib_to_bin}")

foreach(kind SHARED STATIC)
  string(TOLOWER weft_${kind} target)
  add_library(${target} ${kind} ${sources})
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # Nothing of the C++ runtime, and the same speed in a user's debug build.
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -fno-plt -fno-semantic-interposition)
  target_link_options(${target} PUBLIC -pthread)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  # Never united, so that every build has the same hot path as the one that we measure.
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME weft LINKER_LANGUAGE C POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  weft_link_for_old_glibc(${target})
endforeach()

# Threads may still be inside the library when a plugin that uses it is closed: it never unloads.
target_link_options(weft_shared PRIVATE LINKER:-z,nodelete LINKER:--as-needed)
target_compile_definitions(weft_shared PRIVATE WEFT_NEVER_UNLOADED)
target_compile_definitions(weft_static PRIVATE WEFT_BUILDING_STATIC_)
if(WEFT_SANITIZER STREQUAL address)
  # A false alarm: the linker rewrites the instruction whose flags GCC tests for a TLS address.
  target_compile_options(weft_static PRIVATE -fno-sanitize=null)
endif()
set_target_properties(weft_shared PROPERTIES
  EXPORT_NAME weft VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(weft::weft ALIAS weft_shared)
add_library(weft::weft_static ALIAS weft_static)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(weft.pc.in weft.pc @ONLY)

install(TARGETS weft_shared weft_static EXPORT weft)
install(EXPORT weft NAMESPACE weft:: FILE weft-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/weft TYPE INCLUDE)
