# Firmware compiles this itself, with its own compiler and port.
install(FILES weft_firmware.c DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/firmware)
install(DIRECTORY ports DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/firmware)
