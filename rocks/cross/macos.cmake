# A toolchain for macOS on Arm: zig, which has the headers of the system's C library.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER zig cc -target aarch64-macos)
set(CMAKE_CXX_COMPILER zig c++ -target aarch64-macos)
set(CMAKE_C_ARCHIVE_CREATE "zig ar qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
set(CMAKE_INSTALL_NAME_TOOL true) # Nothing is installed.
set(CMAKE_C_FLAGS_INIT -DUTF8PROC_STATIC)

include(${CMAKE_CURRENT_LIST_DIR}/sysroot.cmake)
