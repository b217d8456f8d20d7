"""The rows that stand beside the last release."""
import itertools
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable

from measure import PROJECT, TOOLCHAIN, Bench, Sample, in_turns, measure, print_row

# The second has install scripts.
SMALL_PACKAGES = ["tree", "less", "bc", "time", "ed"]
QUICK_RUNS = 7


def released_program(bench: Bench) -> str:
    built = subprocess.run([PROJECT / "scripts/build-released", "--optimized"], check=True,
                           stdout=subprocess.PIPE, text=True).stdout.strip()
    return shutil.copy(built, bench.work / "released")


class Side:
    """One program, with a project and a store of its own."""

    def __init__(self, bench: Bench, program: str, arch: str, packages: list[str]) -> None:
        self.program = program
        self.folder = bench.project("change", arch, packages)
        self.recipe = (self.folder / "cloche.yaml").read_text()
        self.counter = itertools.count()

    def run(self, *arguments: str) -> Sample:
        return measure([self.program, *arguments], self.folder, True,
                       {"CLOCHE_STORE": str(self.folder / "store")})

    def build(self, recipe: str) -> Sample:
        """Locking is timed too. What earlier runs left for the disk to write is not."""
        (self.folder / "cloche.yaml").write_text(recipe)
        os.sync()
        locking, building = self.run("lock", "-q"), self.run("build", "-q")
        return Sample(locking.seconds + building.seconds, max(locking.peak_mb, building.peak_mb),
                      building.output)

    def change(self, edit: Callable[[str, int], str]) -> Sample:
        """Each call makes another change to the first recipe, so no image is in the store yet."""
        return self.build(edit(self.recipe, next(self.counter)))


def add_package(recipe: str, number: int) -> str:
    return recipe.replace("packages: [", f"packages: [{SMALL_PACKAGES[number]}, ")


def change_env(recipe: str, number: int) -> str:
    return f"{recipe}env: {{NUMBER: '{number}'}}\n"


def change_setup(recipe: str, number: int) -> str:
    return f"{recipe}setup: ['echo {number} >/etc/number']\n"


def print_beside_release(work: str, ours: Sample, released: Sample) -> None:
    memory = f" ({released.peak_mb:.0f} MB)" if released.peak_mb else ""
    print_row(work, ours, f"the last release{memory}", released)


def changes(bench: Bench) -> None:
    ours, released = (Side(bench, str(program), "aarch64", TOOLCHAIN)
                      for program in (bench.program, released_program(bench)))
    print_beside_release("Toolchain set for aarch64, empty store to image",
                         ours.build(ours.recipe), released.build(released.recipe))
    for work, edit, runs in [
        ("Adding one small package to it", add_package, min(bench.runs, len(SMALL_PACKAGES))),
        ("Changing `env`", change_env, max(bench.runs, QUICK_RUNS)),
        ("Changing a setup line", change_setup, max(bench.runs, QUICK_RUNS)),
    ]:
        print_beside_release(work, *in_turns(runs, lambda: ours.change(edit),
                                             lambda: released.change(edit)))
    for side in ours, released:
        shutil.rmtree(side.folder)


def starting_beside_release(bench: Bench) -> None:
    """Both use the release's lock, and so the same image."""
    released = Side(bench, released_program(bench), "x86_64", [])
    released.build(released.recipe)
    store: Path = released.folder / "store"
    bench.cloche(released.folder, "exec", "--", "true", store=store)
    print_beside_release("`exec -- true`, x86_64, Essential alone", *in_turns(
        200, lambda: bench.cloche(released.folder, "exec", "--", "true", store=store),
        lambda: released.run("exec", "--", "true")))
