# ONNX Runtime 1.21 from Debian's source package: a manylinux wheel, and its Python tests.
version: 1
name: onnxruntime
base: debian:13
arch: aarch64

packages: [ccache, cmake, g++, ninja-build, patchelf, pkgconf, protobuf-compiler,
           libboost-dev, libcpuinfo-dev, libdlpack-dev, libeigen3-dev, libflatbuffers-dev,
           libhowardhinnant-date-dev, libmsgsl-dev, libonnx-dev, libprotobuf-dev, libre2-dev, libsafeint-dev,
           nlohmann-json3-dev, zlib1g-dev,
           python3-dev, python3-pip, python3-pybind11, python3-setuptools, python3-wheel,
           python3-coloredlogs, python3-flatbuffers, python3-numpy, python3-onnx, python3-packaging,
           python3-parameterized, python3-pytest, python3-pytest-xdist, python3-sympy]

abi:
  artifacts: manylinux_2_39

sources: [{source-package: onnxruntime}]

files:
  - {path: /opt/recipe/precompile.cmake, from: precompile.cmake}

caches: [~/.cache/ccache]

steps:
  # Unoptimised, so that it compiles soon.
  - name: build
    timeout: 8h
    env: {CCACHE_DEPEND: 1, CCACHE_SLOPPINESS: "pch_defines,time_macros"}
    run: |
      # Without a limit on its depth, pkgconf takes many minutes over Abseil's files.
      cmake -S cmake -B build -G Ninja -Wno-dev --compile-no-warning-as-error \
          -DCMAKE_PROJECT_INCLUDE=/opt/recipe/precompile.cmake -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
          -DPKG_CONFIG_ARGN=--maximum-traverse-depth=2 -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O0 -DNDEBUG -w' \
          -Deigen_SOURCE_PATH=/usr/include/eigen3 -Donnxruntime_USE_PREINSTALLED_EIGEN=ON \
          -Donnxruntime_BUILD_UNIT_TESTS=OFF -Donnxruntime_DISABLE_ABSEIL=ON -Donnxruntime_USE_FULL_PROTOBUF=ON \
          -Donnxruntime_ENABLE_PYTHON=ON -Donnxruntime_ENABLE_DLPACK=ON -DPYTHON_VERSION=3.13 \
          -Donnxruntime_ONNX_PROTO_DATA_DIR=/usr/lib/python3/dist-packages
      ninja -C build -j "$CLOCHE_CPUS" -k 0

  - name: wheel
    workdir: build
    run: |
      python3 ../setup.py --quiet bdist_wheel --dist-dir /tmp/plain
      # manylinux promises none of Debian's ONNX, protobuf, RE2 and Abseil, so the wheel gets copies.
      python3 -m wheel unpack /tmp/plain/*.whl --dest /tmp/unpacked
      capi=$(echo /tmp/unpacked/*/onnxruntime/capi)
      ldd "$capi"/onnxruntime_pybind11_state.so |
          awk '$2 == "=>" && $1 !~ /^lib(c|m|z|gcc_s|stdc\+\+)\.so/ { print $3 }' | xargs cp -t "$capi"
      strip "$capi"/*onnxruntime*.so
      patchelf --set-rpath "\$ORIGIN" "$capi"/*.so*
      mkdir -p dist
      python3 -m wheel pack /tmp/unpacked/* --dest-dir dist
    artifacts: [dist/*.whl]

  - name: test
    timeout: 6h
    workdir: onnxruntime/test/python
    env: {PYTHONPATH: /tmp/wheel, PYTHONPYCACHEPREFIX: /tmp/bytecode}
    run: |
      pip install --quiet --no-index --no-deps --no-compile --target /tmp/wheel /src/build/dist/*.whl
      # Debian's source has no .onnx file. The tests that read one are skipped.
      sed -i 's/raise FileNotFoundError/raise __import__("unittest").SkipTest/' helper.py
      python3 -m pytest -v -n "$CLOCHE_CPUS" --dist loadfile --junitxml=results.xml \
          onnxruntime_test_{float8,python,scatternd}.py \
          onnxruntime_test_python_{iobinding,nested_control_flow_op,symbolic_shape_infer}.py \
          quantization/test_op_*.py
    junit: [results.xml]

known-failures:
  - test: "*::test_register_custom_*_library"
    reason: Its library is built only with the C++ tests
  - test: "*::test_quantize_matmul_e4m3fn_*_f16"
    reason: numpy 2.2 refuses the calibration's histogram of 2,048 bins in float16
