# libtnp_mpi, which tnp.distributed loads. Neither library links to the other.

option(TNP_MPI "Build the library behind tnp.distributed, if MPI is found" ON)
if(TNP_MPI AND UNIX)
  find_package(MPI 3 QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "Building without MPI, so tnp.distributed.init will raise an error")
  return()
endif()

file(GLOB mpi_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(tnp_mpi MODULE ${mpi_sources})
target_include_directories(tnp_mpi PRIVATE ${PROJECT_SOURCE_DIR}/core/include)
target_compile_definitions(tnp_mpi PRIVATE TNP_VERSION="${PROJECT_VERSION}")
target_link_libraries(tnp_mpi PRIVATE MPI::MPI_C Threads::Threads)
set_target_properties(tnp_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT APPLE)
  # Its exit handler and its devices outlive lua_close.
  target_link_options(tnp_mpi PRIVATE LINKER:-z,nodelete)
endif()
