# 'cloche run' builds this environment and runs its steps; 'cloche shell' opens a shell in it.
# Commit this file together with the lock that appears beside it.
version: 1
base: @BASE@

# One or both of aarch64 and x86_64. What the host cannot run is emulated.
arch: [@ARCH@]

# The distribution's packages, with a version where it matters.
# packages:
#   - make
#   - cmake >= 3.16

# The distribution's Python, with packages from PyPI.
# python:
#   packages: [numpy, pytest]

# env:
#   CC: gcc

# Steps run in order, offline, with this folder as /src. Results go to cloche-out/.
steps:
  - name: hello
    run: |
      . /etc/os-release
      echo "Hello from $PRETTY_NAME on $(uname -m)"
  # - name: test
  #   run: pytest --junitxml=results.xml
  #   junit: [results.xml]
  #   timeout: 30m
