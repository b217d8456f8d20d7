"""Compiles the files named on stdin to reproducible .pyc files. Runs on Python 3.4 and later.

Usage: python -B -S bytecode.py JOBS MACHINE, with PYTHONHASHSEED and SOURCE_DATE_EPOCH set.
Where this interpreter is a stand-in for MACHINE's, it prints the files that it must not compile.

What marshal writes depends on reference counts and interned strings, and so on all that the
process did before. Each batch is therefore compiled in a fork of the same state.
"""
import marshal
import os
import sys

# The frozen modules alone, since the library has no .pyc files to load yet.
loader = sys.modules.get("_frozen_importlib_external", sys.modules["_frozen_importlib"])
EPOCH = int(os.environ["SOURCE_DATE_EPOCH"])
BATCH = 32 if sys.version_info >= (3, 11) else 1
CHECKED_HASH = 3
WARM_UP = """
import a
class B(a.c):
    "d"
    def e(self, *f, g=1.5, **h):
        for i in f:
            try:
                with i as j:
                    yield [k + 1 for k in j if k in (1, "l")], {g: lambda: h}
            except a.m as n:
                raise n
"""


def depends_on_machine(constant: object) -> bool:
    """The sign of a folded NaN does, and so does the order of a set with an address for a hash."""
    if isinstance(constant, (float, complex)):
        return constant != constant
    if isinstance(constant, frozenset):
        return sys.version_info < (3, 11) and any(
            not isinstance(item, (str, bytes, int, float)) for item in constant
        ) or any(map(depends_on_machine, constant))
    inner = constant if isinstance(constant, tuple) else getattr(constant, "co_consts", ())
    return any(map(depends_on_machine, inner))


def header(path: str, source: bytes) -> bytes:
    if sys.version_info >= (3, 7):
        digest = sys.modules["_imp"].source_hash(loader._RAW_MAGIC_NUMBER, source)
        return loader.MAGIC_NUMBER + CHECKED_HASH.to_bytes(4, "little") + digest
    # The source's time is part of the file, so it must be the one that the image will keep.
    mtime = min(int(os.stat(path).st_mtime), EPOCH)
    if mtime != os.stat(path).st_mtime:
        os.utime(path, (mtime, mtime))
    return loader.MAGIC_NUMBER + mtime.to_bytes(4, "little") + len(source).to_bytes(4, "little")


def compile_file(path: str, is_stand_in: bool) -> None:
    cache = loader.cache_from_source(path)
    if os.path.lexists(cache):
        os.unlink(cache)
    try:
        with open(path, "rb") as file:
            source = file.read()
        code = compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, FileNotFoundError):
        return
    # Before the check, whose references to the constants could change marshal's output.
    content = header(path, source) + marshal.dumps(code)
    if depends_on_machine(code) and is_stand_in:
        os.write(1, b"emulate " + os.fsencode(path) + b"\0")
        return
    os.makedirs(os.path.dirname(cache), exist_ok=True)
    with open(cache, "wb") as output:
        output.write(content)
    os.utime(cache, (EPOCH, EPOCH))


def main() -> int:
    jobs = int(sys.argv[1])
    is_stand_in = os.uname().machine != sys.argv[2]
    paths = [os.fsdecode(path) for path in sys.stdin.buffer.read().split(b"\0") if path]
    # Lets an emulator translate the compiler once, for all the forks.
    marshal.dumps(compile(WARM_UP, "", "exec"))
    running = failures = 0
    for start in range(0, len(paths), BATCH):
        if running == jobs:
            failures += os.wait()[1] != 0
            running -= 1
        if os.fork() == 0:
            for path in paths[start:start + BATCH]:
                compile_file(path, is_stand_in)
            os._exit(0)
        running += 1
    return int(failures + sum(os.wait()[1] != 0 for _ in range(running)) > 0)


if __name__ == "__main__":
    sys.exit(main())
