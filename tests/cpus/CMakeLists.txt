# Linked statically, so that a copy runs for a user who cannot read the build tree.
add_executable(tiles tiles.cc)
target_link_libraries(tiles PRIVATE weft::weft_static)

weft_add_test(cpus
  SOURCES interrupts_test.cc
  LIBRARIES weft_trace z
  NEEDS tiles weft_cli)
