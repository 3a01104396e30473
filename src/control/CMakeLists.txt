set(generated weft_control.pb.cc weft_control.grpc.pb.cc)
add_custom_command(OUTPUT ${generated} weft_control.pb.h weft_control.grpc.pb.h
  COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out . --grpc_out .
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} weft_control.proto
  DEPENDS weft_control.proto)
add_custom_target(weft_protocol_sources DEPENDS ${generated})
list(TRANSFORM generated PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)

# Not ours to lint, or to be warned of.
add_library(weft_protocol STATIC ${generated})
add_dependencies(weft_protocol weft_protocol_sources)
set_target_properties(weft_protocol PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(weft_protocol PRIVATE -w -O1)
target_include_directories(weft_protocol SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft_protocol PUBLIC PkgConfig::grpc)

weft_add_library(control
  SOURCES access.cc client.cc live_logs.cc messages.cc replies.cc served_device.cc server.cc
          service.cc trace_folder.cc
  PUBLIC weft_config
  PRIVATE weft_capture weft_export weft_import weft_protocol)

install(FILES weft_control.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)
install(FILES weft-serve.service DESTINATION lib/systemd/system)
