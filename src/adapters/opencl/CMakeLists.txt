add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)

weft_add_adapter(
  TITLE OpenCL
  LIBRARY libOpenCL.so
  SOURCES device.cc device_clock.cc enqueue_hooks.cc event_hooks.cc held_events.cc layer.cc queue.cc
          queue_hooks.cc runs.cc task.cc tracker.cc watcher.cc
  STAND_INS stand_ins.cc
  # The second is its name in ocl-icd 2.2.14.
  VARIABLES OPENCL_LAYERS OCL_ICD_LAYERS
  ENTRY clInitLayer
  FILES libOpenCL.so.1 libOpenCL.so libmali.so libGLES_mali.so)
