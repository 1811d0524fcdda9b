# A toolchain for 64-bit Arm Linux, with the libraries that unpack_packages has put in SYSROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)

set(CMAKE_FIND_ROOT_PATH $ENV{SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

# An installed BLIS is found through Debian's alternatives, which unpacking does not set up.
set(CMAKE_LIBRARY_PATH /usr/lib/aarch64-linux-gnu/blis-pthread)
set(CMAKE_INCLUDE_PATH /usr/include/aarch64-linux-gnu/blis-pthread)
