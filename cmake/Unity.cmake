# With CMAKE_UNITY_BUILD, as in every preset, C++ files are compiled a folder at a time. That spares most
# of the time that goes on headers. So two files of a folder may not give a private name two uses.
function(weft_unite_folders directory)
  # The united files are in the build tree, and clang-tidy looks for its settings beside them.
  if(EXISTS ${directory}/.clang-tidy)
    get_property(built DIRECTORY ${directory} PROPERTY BINARY_DIR)
    configure_file(${directory}/.clang-tidy ${built}/.clang-tidy COPYONLY)
  endif()
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      # Clang's analyzer looks into included sources only under a file of this name.
      string(MAKE_C_IDENTIFIER UnifiedSource_${folder} group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                  PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_property(children DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(child ${children})
    weft_unite_folders(${child})
  endforeach()
endfunction()
