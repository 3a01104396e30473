install(FILES ../LICENSE NOTICE TYPE DOC)
# The licences of what the programs contain ask to go with them.
foreach(package libc6 libcapstone-dev libcli11-dev libdw-dev libfmt-dev libiberty-dev libinih-dev
                libprotozero-dev libtraceevent-dev libtracefs-dev libutfcpp-dev libzstd-dev
                nlohmann-json3-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME ${package} OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/GPL-2 /usr/share/common-licenses/GPL-3
              /usr/share/common-licenses/LGPL-2.1 /usr/share/common-licenses/LGPL-3
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses OPTIONAL)
if(WEFT_BOARD_ONLY)
  return()
endif()

install(FILES ${PROJECT_BINARY_DIR}/src/report/node_modules/uplot/LICENSE
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME uplot)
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
