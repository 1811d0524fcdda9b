# What a rock holds. The library goes among the C modules, where package.cpath leads.
install(TARGETS tnp LIBRARY DESTINATION ${TNP_ROCK_LIBDIR} RUNTIME DESTINATION ${TNP_ROCK_LIBDIR})
if(TARGET tnp_mpi)
  install(TARGETS tnp_mpi LIBRARY DESTINATION ${TNP_ROCK_LIBDIR})
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/lua/tnp DESTINATION ${TNP_ROCK_LUADIR})
