add_subdirectory(rdsd)
