file(READ kernels.cl kernels)
file(CONFIGURE OUTPUT kernels.inc CONTENT "R\"opencl(@kernels@)opencl\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels.cl)

add_executable(weft_infer main.cc network.cc picture.cc pipeline.cc)
set_target_properties(weft_infer PROPERTIES OUTPUT_NAME infer)
target_include_directories(weft_infer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft_infer PRIVATE weft::weft OpenCL::OpenCL Threads::Threads)
