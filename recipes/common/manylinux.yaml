# A toolchain whose output runs on any later glibc. Extend one of the two manylinux recipes, and
# replace the `build` step with your own.
version: 1
arch: [aarch64, x86_64]

packages: [make, patch, tar, gzip, which]

steps:
  - name: build
    run: |
      mkdir -p dist
      g++ -std=c++17 -O2 -shared -fPIC /usr/local/share/portable.cpp -o dist/libportable.so
    artifacts: [dist/*]

files:
  # The toolset links what the system's libstdc++ lacks, such as <filesystem>, statically.
  - path: /usr/local/share/portable.cpp
    content: |
      #include <filesystem>
      extern "C" bool exists(const char *path) { return std::filesystem::exists(path); }
