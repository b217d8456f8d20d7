# What TensorFlow's Bazel builds share. The recipe that extends this names the base and the Bazel.
version: 1

packages: [g++, ca-certificates, git, patch, unzip, zip]

files:
  - {path: /usr/local/bin/bazel-limits, from: bazel-limits, mode: "0755"}
  - {path: /usr/local/bin/bazel-junit, from: bazel-junit, mode: "0755"}

# Bazel's downloads and outputs, so that a second run is incremental.
caches: [~/.cache/bazel]
