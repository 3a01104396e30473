# The folders that read other tracers' files. The strictest tests come first: a Perfetto trace may
# begin as JSON does, with "\n{".
set(formats tiovx perfetto xrt json)

file(GLOB sources CONFIGURE_DEPENDS merge/*.cc stacks/*.cc weft/*.cc)
weft_add_library(import
  SOURCES identify.cc load.cc overlaps.cc recordings.cc shift_times.cc tidy_up.cc unread_formats.cc
          common/decompressor.cc common/input.cc common/line_source.cc common/repairs.cc
          common/shelf.cc ${sources}
  PUBLIC weft_trace
  PRIVATE weft_device weft_format weft_symbols zstd z)
add_subdirectory(text)

if(WEFT_BOARD_ONLY)
  return()
endif()

# The readers of other tracers' files. weft-agent does without, as simdjson has no static library.
weft_add_library(foreign
  SOURCES foreign_formats.cc common/flows.cc common/slice_pairs.cc
          own_export/facts.cc own_export/restore.cc own_export/tasks.cc
  PUBLIC weft_import
  PRIVATE weft_symbols simdjson::simdjson)
foreach(folder ${formats})
  add_subdirectory(${folder})
endforeach()
list(TRANSFORM formats REPLACE ".+" "FORMAT(\\0)")
list(JOIN formats " " formats)
file(CONFIGURE OUTPUT format_list.inc CONTENT "${formats}\n")
target_include_directories(weft_foreign PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
