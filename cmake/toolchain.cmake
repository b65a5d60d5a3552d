# Language level, warnings and sanitizers for every target of this project.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The build tree has the shape of an installed one, so programs find each other the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Designated initializers may leave members at their defaults.
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers)
# GCC 12 sees an overlapping copy in every optimised "literal" + std::string.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()
if(RDSD_WERROR)
  add_compile_options(-Werror)
endif()

if(RDSD_SANITIZE)
  add_compile_options(-fsanitize=${RDSD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RDSD_SANITIZE})
endif()

# compile_in_batches(TARGET...): most of a file's cost is its headers, so a dozen are taken at once.
function(compile_in_batches)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# compile_as_tests(LEVEL TARGET...): test cases take far longer to optimize than to run, so they get
# -O0, or -O1 if they also run on an emulated machine.
function(compile_as_tests level)
  compile_in_batches(${ARGN})
  set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS ${level})
endfunction()

# Only a build without sanitizers runs on the emulated machine.
if(RDSD_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  set(level_when_emulated -O0)
else()
  set(level_when_emulated -O1)
endif()

# compile_off_the_data_path(TARGET...): for what no datagram waits for, and so needs little speed.
function(compile_off_the_data_path)
  compile_as_tests(${level_when_emulated} ${ARGN})
endfunction()
