# Runs during `cmake --install`: writes the unit for the prefix, and a configuration if there is none.
set(prefix "${CMAKE_INSTALL_PREFIX}/")
cmake_path(ABSOLUTE_PATH prefix NORMALIZE)
if(prefix STREQUAL "/usr/")
  cmake_path(ABSOLUTE_PATH sysconfdir BASE_DIRECTORY /)
endif()
foreach(folder bindir sysconfdir)
  cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY "${prefix}")
endforeach()

# Several installations may be under way from one build.
string(SHA1 own_folder "$ENV{DESTDIR}${prefix}")
set(scratch "${scratch}/${own_folder}")
configure_file("${templates}/rdsd.service.in" "${scratch}/rdsd.service" @ONLY)
file(INSTALL "${scratch}/rdsd.service" DESTINATION "${prefix}lib/systemd/system")
file(REMOVE_RECURSE "${scratch}")

if(NOT EXISTS "$ENV{DESTDIR}${sysconfdir}/rdsd/rdsd.conf")
  file(INSTALL "${templates}/rdsd.conf" DESTINATION "${sysconfdir}/rdsd")
endif()
