# What goes into other people's programs must load on older systems than the one that builds it. So
# it is linked against stubs of the toolchain's glibc that have only what WEFT_OLDEST_GLIBC had.
# A newer function is then an undefined reference: avoid it, or add it to old_glibc/fill_ins.c.
set(WEFT_OLDEST_GLIBC 2.27)

# Before 2.34, libc.so.6 alone does not tell what there is. From 2.38, the headers rename strtol,
# sscanf and others. Within another project, the SDK is built for that project's libc.
if(PROJECT_IS_TOP_LEVEL AND NOT WEFT_SANITIZER)
  include(CheckCSourceCompiles)
  check_c_source_compiles("#include <features.h>
    int main(void) { return sizeof(char[__GLIBC_MINOR__ >= 34 && __GLIBC_MINOR__ < 38 ? 1 : -1]); }"
    WEFT_CAN_STUB_GLIBC)
  if(NOT WEFT_CAN_STUB_GLIBC)
    message(STATUS "The SDK and the adapters will need this toolchain's libc, or a later one")
  endif()
endif()

# GCC otherwise calls helpers for them, which an older libgcc lacks.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(WEFT_INLINE_ATOMICS -mno-outline-atomics)
endif()

if(NOT WEFT_CAN_STUB_GLIBC)
  function(weft_link_for_old_glibc target)
  endfunction()
  return()
endif()

set(WEFT_GLIBC_STUBS ${PROJECT_BINARY_DIR}/glibc-${WEFT_OLDEST_GLIBC})
add_custom_command(OUTPUT ${WEFT_GLIBC_STUBS}/libc.so
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/old_glibc/make-stubs ${WEFT_OLDEST_GLIBC} ${WEFT_GLIBC_STUBS}
          ${CMAKE_READELF} ${CMAKE_C_COMPILER}
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/old_glibc/make-stubs)
add_custom_target(weft_glibc_stubs DEPENDS ${WEFT_GLIBC_STUBS}/libc.so)

add_library(weft_fill_ins OBJECT ${CMAKE_CURRENT_LIST_DIR}/old_glibc/fill_ins.c)
target_compile_options(weft_fill_ins PRIVATE -O2 -ffunction-sections)
set_target_properties(weft_fill_ins PROPERTIES POSITION_INDEPENDENT_CODE ON)

function(weft_link_for_old_glibc target)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:weft_fill_ins>)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    # Under their own names, the fill-ins would serve the rest of the program too.
    file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/old_glibc/fill_ins.c renames REGEX "^FILL_IN")
    list(TRANSFORM renames REPLACE "^FILL_IN[^,]*, ([a-z0-9_]+).*" "--redefine-sym=\\1=weft_\\1_")
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND ${CMAKE_OBJCOPY} ${renames} $<TARGET_FILE:${target}>)
    target_compile_options(${target} PRIVATE ${WEFT_INLINE_ATOMICS})
  else()
    add_dependencies(${target} weft_glibc_stubs)
    target_link_options(${target} PRIVATE -L${WEFT_GLIBC_STUBS} LINKER:-z,defs LINKER:--gc-sections)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${WEFT_GLIBC_STUBS}/libc.so)
  endif()
endfunction()
