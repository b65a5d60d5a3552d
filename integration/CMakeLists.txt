add_subdirectory(harness)
if(TARGET rdsd_daemon)
  add_subdirectory(bench)
endif()
