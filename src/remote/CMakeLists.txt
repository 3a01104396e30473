weft_add_library(board
  SOURCES protocol.cc board/bpu.cc board/kit_folder.cc board/perfetto_daemons.cc board/recorder.cc
          board/session.cc board/tracebox.cc
  PUBLIC weft_capture)
if(WEFT_BOARD_ONLY)
  return()
endif()

file(READ bootstrap.sh script)
file(CONFIGURE OUTPUT bootstrap.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bootstrap.sh)
weft_add_library(remote
  SOURCES bootstrap.cc client.cc kit.cc ssh.cc tracebox_config.cc
  PUBLIC weft_board)
target_include_directories(weft_remote PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
