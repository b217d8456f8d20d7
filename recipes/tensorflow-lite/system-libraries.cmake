# Has TensorFlow Lite's build take Debian's libraries, where it would download its own.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
set(SYSTEM_FARMHASH ON)
set(SYSTEM_PTHREADPOOL ON)

# These are then linked by their plain names.
foreach(package google_benchmark googletest nsync re2)
  set(${package}_DIR ${CMAKE_BINARY_DIR}/system)
  file(CONFIGURE OUTPUT ${${package}_DIR}/${package}Config.cmake CONTENT "")
endforeach()

add_custom_target(flatbuffers-flatc)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/flatbuffers-flatc/bin)
file(CREATE_LINK /usr/bin/flatc ${CMAKE_BINARY_DIR}/flatbuffers-flatc/bin/flatc SYMBOLIC)
list(APPEND CMAKE_MODULE_PATH /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake/flatbuffers)
include_directories(SYSTEM /usr/include/gemmlowp)

add_executable(infer ${CMAKE_CURRENT_LIST_DIR}/infer.cc)
target_link_libraries(infer tensorflow-lite)

# Most of each file's time would go to reading the same headers again.
function(precompile_headers)
  set(common <algorithm> <arm_neon.h> <complex> <functional> <map> <memory> <sstream> <vector>)
  list(TRANSFORM common REPLACE "<(.*)>" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(tensorflow-lite PRIVATE ${common})

  get_directory_property(targets DIRECTORY kernels BUILDSYSTEM_TARGETS)
  list(FILTER targets INCLUDE REGEX "^[a-z0-9_]+_test$")
  # The second must be the first to include Eigen.
  list(REMOVE_ITEM targets add_test eigen_support_test)
  target_precompile_headers(add_test PRIVATE <tensorflow/lite/kernels/test_util.h>)
  foreach(target ${targets})
    target_precompile_headers(${target} REUSE_FROM add_test)
  endforeach()
endfunction()
cmake_language(DEFER CALL precompile_headers)

# What a shared library needs, and a static one would have left unused.
function(complete_test_library)
  target_sources(tensorflow-lite-test-base PRIVATE tools/versioning/op_signature.cc)
  target_link_libraries(tensorflow-lite-test-base absl::base absl::flat_hash_map)
  target_link_libraries(tensorflow-lite-test-gtest-main INTERFACE gtest)
  # It counts on another header for this one.
  target_compile_options(random_ops_test PRIVATE "SHELL:-include absl/strings/str_cat.h")
endfunction()
cmake_language(DEFER CALL complete_test_library)
