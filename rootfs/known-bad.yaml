# Wheels that install without complaint and then fail. The resolver passes over them unless a
# requirement pins them exactly, and the audit reports them wherever they are installed.
#
#   project   its name on the index
#   versions  a version specifier
#   arch      the one architecture that is affected; leave it out for all
- project: numpy
  versions: ==1.19.5
  arch: aarch64
  reason: >-
    importing it dies with an illegal instruction on some Arm machines, in the CPU detection of its
    bundled OpenBLAS
  fix: use numpy 1.19.4, or set OPENBLAS_CORETYPE=ARMV8
  link: https://github.com/numpy/numpy/issues/18131
