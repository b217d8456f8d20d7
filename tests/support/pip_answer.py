"""Prints the wheels that pip chooses for another Python on aarch64, one file name a line.

Usage: pip_answer.py PYTHON GLIBC-MINOR INDEX REQUIREMENT...
"""
import json
import sys
import tempfile

from pip._internal.cli.main import main
from pip._vendor.packaging import markers

python, glibc_minor, index, *wanted = sys.argv[1:]

# pip's options choose tags alone. It would evaluate markers for the Python that runs it.
environment = {**markers.default_environment(), "platform_machine": "aarch64",
               "python_version": python.rpartition(".")[0], "python_full_version": python}
markers.default_environment = environment.copy
platforms = [f"manylinux_2_{minor}_aarch64" for minor in range(int(glibc_minor), 16, -1)]

with tempfile.TemporaryDirectory() as folder:
    status = main(["install", "--isolated", "--quiet", "--disable-pip-version-check", "--dry-run",
                   "--no-cache-dir", "--only-binary=:all:", f"--python-version={python}",
                   *(f"--platform={name}" for name in platforms + ["manylinux2014_aarch64"]),
                   f"--target={folder}/target", f"--report={folder}/report.json",
                   f"--index-url={index}", *wanted])
    if status:
        sys.exit(status)
    with open(f"{folder}/report.json") as report:
        for item in json.load(report)["install"]:
            print(item["download_info"]["url"].rpartition("/")[2])
