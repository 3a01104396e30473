# `ordinary` is linked with the shared libweft, and `ordinary_plain` with none. `ordinary_static` runs
# in a chroot, and for a user who cannot read the build tree.
foreach(program ordinary ordinary_plain ordinary_static)
  add_executable(${program} ordinary.c sandbox.c)
  target_link_libraries(${program} PRIVATE Threads::Threads)
endforeach()
target_link_libraries(ordinary PRIVATE weft::weft)
target_link_libraries(ordinary_static PRIVATE weft::weft_static)
target_include_directories(ordinary_plain PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(ordinary_plain PRIVATE WEFT_DISABLE)

foreach(program locker dropping_locker)
  add_executable(${program} locker.c)
  target_link_libraries(${program} PRIVATE weft::weft_static)
endforeach()
target_compile_definitions(dropping_locker PRIVATE DROPS_PRIVILEGES)
set_target_properties(locker dropping_locker ordinary_static PROPERTIES LINKER_LANGUAGE C)

# The same steps, where the static libweft is in a library: one that the program links, or opens.
add_library(ordinary_library SHARED ordinary.c sandbox.c)
target_compile_definitions(ordinary_library PRIVATE main=take_steps)
target_link_libraries(ordinary_library PRIVATE weft::weft_static Threads::Threads)
add_executable(ordinary_linked host.c)
target_link_libraries(ordinary_linked PRIVATE ordinary_library)
add_executable(ordinary_opened host.c)
target_compile_definitions(ordinary_opened PRIVATE LIBRARY="$<TARGET_FILE:ordinary_library>")
target_link_libraries(ordinary_opened PRIVATE ${CMAKE_DL_LIBS})

add_library(ordinary_on_shared SHARED ordinary.c sandbox.c)
target_compile_definitions(ordinary_on_shared PRIVATE main=take_steps)
target_link_libraries(ordinary_on_shared PRIVATE weft::weft Threads::Threads)
add_executable(with_libseccomp with_libseccomp.c)
target_link_libraries(with_libseccomp PRIVATE ordinary_on_shared seccomp)

set(programs with_libseccomp ordinary_linked ordinary_opened ordinary ordinary_plain ordinary_static locker
             dropping_locker weft_cli weft_infer weft_opencl)
weft_add_test(harmless SOURCES family_test.cc recorder_test.cc NEEDS ${programs})
# A sanitizer's runtime takes memory and makes system calls of its own.
if(NOT WEFT_SANITIZER)
  target_link_options(ordinary_static PRIVATE -static)
  target_sources(harmless_test PRIVATE memory_test.cc sandbox_test.cc)
  weft_add_test(cgroup SOURCES cgroup_test.cc NEEDS ${programs})
endif()
