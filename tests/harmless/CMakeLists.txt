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

add_executable(locker locker.c)
target_link_libraries(locker PRIVATE weft::weft_static)
set_target_properties(locker ordinary_static PROPERTIES LINKER_LANGUAGE C)

set(programs ordinary ordinary_plain ordinary_static locker weft_cli weft_infer weft_opencl)
weft_add_test(harmless SOURCES family_test.cc recorder_test.cc NEEDS ${programs})
# A sanitizer's runtime takes memory and makes system calls of its own.
if(NOT WEFT_SANITIZER)
  target_link_options(ordinary_static PRIVATE -static)
  target_sources(harmless_test PRIVATE memory_test.cc sandbox_test.cc)
  weft_add_test(cgroup SOURCES cgroup_test.cc NEEDS ${programs})
endif()
