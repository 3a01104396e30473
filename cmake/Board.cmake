# The toolchain of a board: WEFT_TRIPLET names Debian's compiler, and WEFT_SYSROOT a folder in which
# that architecture's static libraries have been unpacked. Libraries of headers alone are the host's.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WEFT_TRIPLET WEFT_SYSROOT)
set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${WEFT_TRIPLET})
set(CMAKE_C_COMPILER ${WEFT_TRIPLET}-gcc)
set(CMAKE_CXX_COMPILER ${WEFT_TRIPLET}-g++)
set(CMAKE_EXE_LINKER_FLAGS_INIT -L${WEFT_SYSROOT}/usr/lib/${WEFT_TRIPLET})
