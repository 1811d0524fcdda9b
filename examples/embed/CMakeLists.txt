# Builds against an installed tnp: see docs/embedding.md.
cmake_minimum_required(VERSION 3.18)
project(tnp_embed_example LANGUAGES C)

find_package(tnp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LUAJIT REQUIRED IMPORTED_TARGET luajit)

add_executable(host host.c)
target_link_libraries(host PRIVATE tnp::tnp PkgConfig::LUAJIT)
