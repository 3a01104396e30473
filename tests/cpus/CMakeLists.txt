# Linked statically, so that a copy runs for a user who cannot read the build tree.
add_executable(tiles tiles.cc)
target_link_libraries(tiles PRIVATE weft::weft_static)

weft_add_test(cpus
  SOURCES cores_test.cc interrupts_test.cc quota_test.cc stall_test.cc ../explain/sketch.cc
  LIBRARIES weft_capture weft_explain_report z
  NEEDS tiles weft_cli)

weft_add_test(cgroup_quota SOURCES real_quota_test.cc NEEDS tiles weft_cli)
