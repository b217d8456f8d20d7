# Most of each file's time would go to reading the same headers again.
function(precompile_headers)
  target_precompile_headers(onnxruntime_framework PRIVATE <core/framework/op_kernel.h> <core/framework/tensorprotoutils.h>)
  target_precompile_headers(onnxruntime_optimizer PRIVATE <core/graph/graph_utils.h> <core/optimizer/initializer.h>)
  target_precompile_headers(onnxruntime_providers PRIVATE <core/framework/op_kernel.h> <core/util/math_cpuonly.h>)
endfunction()

if(PROJECT_NAME STREQUAL onnxruntime)
  cmake_language(DEFER CALL precompile_headers)
endif()
