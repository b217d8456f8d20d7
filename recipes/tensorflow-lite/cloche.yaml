# TensorFlow 2.14's Lite runtime from Debian's source package, with its own CMake build and kernel
# tests. To take fewer of them: cloche run -e 'KERNEL_TESTS=^(add|mul)_test$'
version: 1
name: tensorflow-lite
base: debian:13
arch: aarch64

repositories:
  # For the source, and for libfft2d-dev. The priority keeps all else to Debian 13.
  - name: debian-unstable
    url: https://mirrors.edge.kernel.org/debian
    suite: sid
    key: ../../rootfs/keys/debian-13.asc
    options: {priority: 1}

packages: [cmake, flatbuffers-compiler, g++, ninja-build,
           libabsl-dev, libcpuinfo-dev, libeigen3-dev, libfarmhash-dev, libfft2d-dev, libflatbuffers-dev,
           libfp16-dev, libgemmlowp-dev, libpthreadpool-dev, libruy-dev,
           libbenchmark-dev, libgmock-dev, libnsync-dev, libre2-dev]

sources: [{source-package: tensorflow}]

files:
  - {path: /opt/recipe/system-libraries.cmake, from: system-libraries.cmake}
  - {path: /opt/recipe/infer.cc, from: infer.cc}

steps:
  # Unoptimised, so that it compiles soon.
  - name: build
    timeout: 6h
    run: |
      # Debian leaves out ml_dtypes. The tests' logging includes this header, and uses nothing of it.
      [[ ! -s tensorflow/tsl/platform/float8.h ]] || : >tensorflow/tsl/platform/float8.h
      sed -i 's|core/platform/logging.h|tsl/platform/logging.h|' tensorflow/lite/tools/versioning/op_version.cc
      cmake -S tensorflow/lite -B build -G Ninja -Wno-dev \
          -DCMAKE_PROJECT_INCLUDE=/opt/recipe/system-libraries.cmake \
          -DCMAKE_CXX_FLAGS_RELEASE='-O0 -DNDEBUG -w' -DBUILD_SHARED_LIBS=ON \
          -DTFLITE_KERNEL_TEST=ON -DTFLITE_ENABLE_RUY=ON -DTFLITE_ENABLE_XNNPACK=OFF
      ninja -C build -j "$CLOCHE_CPUS" infer

  - name: infer
    run: build/infer tensorflow/lite/testdata/add.bin

  - name: kernel-tests
    timeout: 12h
    env:
      KERNEL_TESTS: .
      GTEST_OUTPUT: "xml:/src/build/results/"
      # These try thousands of shapes, which is too slow unoptimised and emulated.
      GTEST_FILTER: "-*MultiDimBroadcast*"
    run: |
      # `if` and `while` need XNNPACK, which this build leaves out. The others that are left
      # out try many or large shapes too, and can take over ten minutes each.
      select=(--test-dir build -L plain -R "$KERNEL_TESTS"
              -E '^(if_test|while_test|internal-|cpu_backend_gemm_|depthwise_conv_hybrid_)')
      ctest "${select[@]}" -N 2>/dev/null | sed -n 's/^ *Test *#[0-9]*: //p' |
          xargs ninja -C build -j "$CLOCHE_CPUS" -k 0
      rm -rf build/results
      ctest "${select[@]}" -j "$CLOCHE_CPUS" --timeout 600 --output-on-failure
    junit: [build/results/*.xml]
