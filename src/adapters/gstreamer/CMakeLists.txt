find_path(GSTREAMER_INCLUDE_DIR gst/gsttracer.h PATH_SUFFIXES gstreamer-1.0)
find_path(GLIB_INCLUDE_DIR glib-object.h PATH_SUFFIXES glib-2.0)
# This one gives the sizes of types, so a board needs that of its own architecture.
if(WEFT_SYSROOT)
  set(library_folders ${WEFT_SYSROOT}/usr/lib/${WEFT_TRIPLET})
else()
  set(library_folders ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} ${GLIB_INCLUDE_DIR}/../../lib)
endif()
find_path(GLIB_CONFIG_DIR glibconfig.h PATHS ${library_folders} PATH_SUFFIXES glib-2.0/include
          NO_DEFAULT_PATH)

weft_add_adapter(
  TITLE GStreamer
  LIBRARY libgstreamer-1.0.so
  SOURCES backlog.cc bridge.cc call.cc element.cc frame.cc graph.cc library.cc origin.cc scopes.cc
          tracer.cc traits.cc worker.cc
  STAND_INS stand_ins.cc
  HEADERS ${GSTREAMER_INCLUDE_DIR} ${GLIB_INCLUDE_DIR} ${GLIB_CONFIG_DIR}
  REMEDY "install libgstreamer1.0-dev, and build Weft again")
