# The targets that TensorFlow's own aarch64 CI skipped at the time of 2.9. Here they still run.
- &known
  test: //tensorflow/python::nn_grad_test_cpu
  when: {arch: aarch64}
  reason: Fails on aarch64 in TensorFlow 2.9
- {<<: *known, test: "//tensorflow/python::dequantize_op_test"}
- {<<: *known, test: "//tensorflow/python::quantized_ops_test"}
- {<<: *known, test: "//tensorflow/python/data/experimental/kernel_tests/service::cross_trainer_cache_test"}
- {<<: *known, test: "//tensorflow/python/eager::forwardprop_test_cpu"}
- {<<: *known, test: "//tensorflow/python/framework::node_file_writer_test_cpu"}
- {<<: *known, test: "//tensorflow/python/grappler::memory_optimizer_test"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/linalg::linear_operator_householder_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/linalg::linear_operator_inversion_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/linalg::linear_operator_block_diag_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/linalg::linear_operator_block_lower_triangular_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/linalg::linear_operator_kronecker_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/math_ops::batch_matmul_op_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/nn_ops::conv_ops_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/nn_ops::conv2d_backprop_filter_grad_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/nn_ops::conv3d_backprop_filter_v2_grad_test_cpu"}
- {<<: *known, test: "//tensorflow/python/kernel_tests/nn_ops::atrous_conv2d_test_cpu"}
- {<<: *known, test: "//tensorflow/python/ops/parallel_for::math_test_cpu"}
