install(FILES ../LICENSE NOTICE TYPE DOC)

# The licences of what the programs contain ask to go with them, also into the wheel.
function(weft_install_licence file name)
  install(FILES ${file} RENAME ${name} OPTIONAL DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses)
  install(FILES ${file} RENAME ${name} OPTIONAL DESTINATION licenses
          COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

foreach(package libc6 libcapstone-dev libcli11-dev libdw-dev libfmt-dev libiberty-dev libinih-dev
                libprotozero-dev libtraceevent-dev libtracefs-dev libutfcpp-dev libzstd-dev
                libstdc++6 libxxhash-dev nlohmann-json3-dev robin-map-dev zlib1g-dev)
  weft_install_licence(/usr/share/doc/${package}/copyright ${package})
endforeach()
foreach(licence GPL-2 GPL-3 LGPL-2.1 LGPL-3)
  weft_install_licence(/usr/share/common-licenses/${licence} ${licence})
endforeach()
if(WEFT_BOARD_ONLY)
  return()
endif()

weft_install_licence(${PROJECT_BINARY_DIR}/src/report/node_modules/uplot/LICENSE uplot)
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES completion.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME weft)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT weft.1
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man $<TARGET_FILE:weft_cli> weft.1
    DEPENDS make-man weft.1.in weft_cli $<TARGET_NAME_IF_EXISTS:weft_control_cli>)
  add_custom_target(weft_man ALL DEPENDS weft.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
