"""Stands in for py_compile.py while install scripts run.

As a program it leaves an empty .pyc for each file, which marks the file for bytecode.py. As a
module it is the real py_compile, which is mounted beside cloche's other files.
"""
import os
import sys

_options = [word for word in sys.argv[1:] if word.startswith("-") and word != "-"]

if __name__ == "__main__" and not sys.flags.optimize and not _options:
    _names = sys.stdin.buffer if sys.argv[1:] == ["-"] else map(os.fsencode, sys.argv[1:])
    for _line in _names:
        _folder, _name = os.path.split(os.fsdecode(_line.rstrip(b"\n")))
        if _name.endswith(".py") and os.path.exists(os.path.join(_folder, _name)):
            _folder = os.path.join(_folder, "__pycache__")
            os.makedirs(_folder, exist_ok=True)
            _cache = "%s.%s.pyc" % (_name[:-3], sys.implementation.cache_tag)
            open(os.path.join(_folder, _cache), "wb").close()
else:
    with open("/dev/.cloche/python%d.%d/py_compile.py" % sys.version_info[:2], "rb") as _file:
        exec(compile(_file.read(), __file__, "exec"))
