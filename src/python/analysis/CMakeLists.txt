if(NOT TARGET weft_request)
  return()
endif()
weft_add_python_module(
  SOURCES arrow_stream.cc keyword_options.cc loaded_trace.cc module.cc objects.cc run_job.cc
          sql_values.cc
  LIBRARIES weft_foreign weft_plain_threads weft_request)
if(WEFT_SANITIZER)
  return()
endif()

# The host may have other versions of our libraries, or none. These are linked in and hidden: the
# linker finds them first, in a folder without their shared forms.
set(archives ${CMAKE_CURRENT_BINARY_DIR}/archives)
file(MAKE_DIRECTORY ${archives})
foreach(name deflate sqlite3 z zstd)
  find_library(WEFT_STATIC_${name} lib${name}.a)
  if(WEFT_STATIC_${name})
    file(CREATE_LINK ${WEFT_STATIC_${name}} ${archives}/lib${name}.a SYMBOLIC)
  endif()
endforeach()
target_link_options(weft_package_analysis PRIVATE -L${archives} -static-libstdc++)

# Debian has no archive of the others that a shared library can use, so copies go beside the module.
find_program(PATCHELF patchelf)
if(NOT PATCHELF)
  message(STATUS "The Python package will need this machine's libraries, for want of patchelf")
  return()
endif()
# An RPATH serves the copies too. Unlike a RUNPATH, it also leaves that of conda's Python in force,
# which leads to the libstdc++ that its other packages need.
set_target_properties(weft_package_analysis PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/libraries)
target_link_options(weft_package_analysis PRIVATE LINKER:--disable-new-dtags)

# The module is linked against the copies, and never patched: stripping would then break it.
set(shared dw elf simdjson)
list(TRANSFORM shared REPLACE ".+" "libweft-\\0.so" OUTPUT_VARIABLE links)
add_custom_command(OUTPUT ${links}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bundle-libraries ${package}/libraries ${CMAKE_C_COMPILER}
          ${archives} ${shared}
  DEPENDS bundle-libraries
  VERBATIM)
target_sources(weft_package_analysis PRIVATE ${links})
list(TRANSFORM links PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
set_property(TARGET weft_package_analysis APPEND PROPERTY LINK_DEPENDS ${links})
# They come first, which leaves the originals unneeded.
list(JOIN links , links)
target_link_options(weft_package_analysis PRIVATE
  LINKER:--push-state,--no-as-needed,${links},--pop-state)
install(DIRECTORY ${package}/libraries DESTINATION weft ${in_wheel})
