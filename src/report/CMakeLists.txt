enable_language(ASM)
weft_add_library(report
  SOURCES bundle.S columns.cc detail.cc frame_causes.cc frames.cc lane.cc model.cc page.cc report.cc
          rows.cc run.cc samples.cc series.cc span_tables.cc spans.cc statistics.cc verdict.cc
  PUBLIC weft_trace
  PRIVATE weft_analysis weft_diff weft_explain_report nlohmann_json::nlohmann_json deflate resolv)

if(NOT WEFT_BUILD_REPORT)
  set_source_files_properties(bundle.S PROPERTIES COMPILE_DEFINITIONS WEFT_NO_BUNDLE)
  return()
endif()
find_program(NPM npm REQUIRED)

# The locked packages go into the build tree, without those that only check the code.
set(web ${PROJECT_SOURCE_DIR}/web)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
add_custom_command(
  OUTPUT ${modules}/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${web}/package.json ${web}/package-lock.json .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS ${web}/package.json ${web}/package-lock.json
  VERBATIM)

file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
set(bundles report.js report.css handover.js)
list(TRANSFORM bundles PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(
  OUTPUT ${bundles}
  COMMAND ${modules}/.bin/esbuild ${web}/src/report.ts ${web}/src/handover.ts --outdir=.
          --alias:uplot=./node_modules/uplot --bundle --minify --target=es2022 --log-level=warning
  DEPENDS ${modules}/.package-lock.json ${web_sources}
  VERBATIM)
set_source_files_properties(bundle.S PROPERTIES
  OBJECT_DEPENDS "${bundles}" INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
