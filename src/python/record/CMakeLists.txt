weft_add_python_module(
  SOURCES blocks.cc callers.cc calls.cc context_managers.cc frame.cc label.cc module.cc run.cc
          scope.cc sites.cc start.cc values.cc
  LIBRARIES weft::weft)
# Like libweft, it needs libc alone, and has the same speed in every build.
target_compile_options(weft_package_record PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt)
set_target_properties(weft_package_record PROPERTIES
  LINKER_LANGUAGE C CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/lib)
weft_link_for_old_glibc(weft_package_record)

# The loader knows libweft by this name, so a process has one copy: the adapters' or the wheel's,
# whichever came first. libweft looks for the agent beside itself.
install(PROGRAMS $<TARGET_FILE:weft_shared> RENAME $<TARGET_SONAME_FILE_NAME:weft_shared>
        DESTINATION weft/lib ${in_wheel})
if(TARGET weft_agent)
  add_dependencies(weft_package weft_agent)
  install(TARGETS weft_agent DESTINATION weft/lib ${in_wheel})
endif()
