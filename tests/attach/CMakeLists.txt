# Linked statically, so that a copy runs for a user who cannot read the build tree.
add_executable(brood brood.c)
target_link_libraries(brood PRIVATE weft::weft_static Threads::Threads)
set_target_properties(brood PROPERTIES LINKER_LANGUAGE C)

add_compile_definitions(WEFT_SSHD_DIR="${WEFT_SSHD_DIR}")
weft_add_test(attach
  SOURCES attach_test.cc deduction_test.cc namespace_test.cc subjects_test.cc summary_test.cc
          ../system/system_test.cc
  LIBRARIES weft_analysis weft_import
  NEEDS brood ordinary steps threads weft_cli)
