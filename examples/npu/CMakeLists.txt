add_executable(weft_npu_app app.cc operators.c runtime.cc)
set_target_properties(weft_npu_app PROPERTIES OUTPUT_NAME npu-app)
target_link_libraries(weft_npu_app PRIVATE weft::weft)

find_program(AARCH64_GCC aarch64-linux-gnu-gcc)
if(NOT AARCH64_GCC)
  set(reason "No reference accelerator: its firmware needs aarch64-linux-gnu-gcc")
  message(STATUS ${reason})
  # Only what needs it fails, and says why.
  add_custom_target(weft_npu COMMAND ${CMAKE_COMMAND} -E echo ${reason} COMMAND false VERBATIM)
  return()
endif()

set(sdk ${PROJECT_SOURCE_DIR}/src/firmware)
file(GLOB_RECURSE headers *.h ${sdk}/*.h ${PROJECT_SOURCE_DIR}/include/weft/firmware.h)

# The manager and the compute cores run different images, each with its own catalogue.
function(npu_add_image name address)
  set(sources firmware/start.S firmware/board.c ${ARGN} ${sdk}/weft_firmware.c)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf
    COMMAND ${AARCH64_GCC} -std=gnu99 -O2 -g -Wall -Wextra $<$<BOOL:${WEFT_WERROR}>:-Werror>
            -ffreestanding -mgeneral-regs-only -mstrict-align -fno-pie -fno-strict-aliasing
            -I firmware -I ${sdk}/ports -I ${PROJECT_SOURCE_DIR}/include ${sources}
            -nostdlib -static -Wl,--defsym=image_address=${address},--build-id=none
            -T firmware/image.ld -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${sources} ${headers} firmware/image.ld
    COMMAND_EXPAND_LISTS)
endfunction()
npu_add_image(manager 0x40200000 firmware/manager.c)
npu_add_image(compute 0x40400000 firmware/compute.c operators.c)
add_custom_target(weft_npu_firmware DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/manager.elf
                                            ${CMAKE_CURRENT_BINARY_DIR}/compute.elf)

add_executable(weft_npu driver.cc)
set_target_properties(weft_npu PROPERTIES OUTPUT_NAME npu)
file(RELATIVE_PATH images ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(weft_npu PRIVATE NPU_IMAGES="${images}")
target_link_libraries(weft_npu PRIVATE Threads::Threads)
add_dependencies(weft_npu weft_npu_firmware weft_npu_app)
