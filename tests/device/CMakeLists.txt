add_executable(board board.c tour.c ${PROJECT_SOURCE_DIR}/src/firmware/weft_firmware.c)
target_include_directories(board PRIVATE . ${PROJECT_SOURCE_DIR}/include)
add_executable(submit submit.c)
target_link_libraries(submit PRIVATE weft::weft)

weft_add_test(device SOURCES firmware_test.cc npu_test.cc source_test.cc
              NEEDS board submit tour weft_cli weft_npu)
