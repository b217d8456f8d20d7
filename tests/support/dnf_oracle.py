"""Asks dnf what cloche should have resolved. It reads local repositories and installs nothing.

Usage: dnf_oracle.py REPOSITORY COMMAND [ARGUMENT...]

  draw COUNT BASE...   COUNT package names, drawn with a fixed seed, that dnf can install
  judge BASE...        for each line of stdin, "NAME PACKAGE...", prints the name, the size of dnf's
                       own answer, the size of the given one, and what dnf would add to that
  hidden [STREAM...]   the packages that module filtering hides
  install WHAT...      dnf's answer
  invent MODULES.yaml  makes REPOSITORY: metadata for the packages that these modules list, and for
                       an ordinary package of each name
"""
import hashlib
import os
import random
import re
import sys
import tempfile

import dnf
import dnf.module.module_base
import hawkey


def without_missing_files(source, scratch):
    """dnf insists on every file that repomd.xml lists, and the copies here are partial."""
    os.makedirs(f"{scratch}/repodata")
    for name in set(os.listdir(f"{source}/repodata")) - {"repomd.xml"}:
        os.symlink(f"{source}/repodata/{name}", f"{scratch}/repodata/{name}")

    def keep(match):
        location = re.search(r'href="([^"]+)"', match[0])[1]
        return match[0] if os.path.exists(f"{source}/{location}") else ""

    with open(f"{source}/repodata/repomd.xml") as old:
        with open(f"{scratch}/repodata/repomd.xml", "w") as new:
            new.write(re.sub(r"<data .*?</data>", keep, old.read(), flags=re.S))
    return scratch


def open_base(repository, scratch):
    conf = dnf.conf.Conf()
    conf.substitutions.update(arch="x86_64", basearch="x86_64", releasever="9")
    base = dnf.Base(conf)
    base.conf.installroot = base.conf.cachedir = base.conf.persistdir = scratch
    base.conf.module_platform_id = os.environ.get("PLATFORM", "platform:el9")
    base.conf.install_weak_deps = False
    base.conf.best = True
    copy = without_missing_files(os.path.abspath(repository), f"{scratch}/copy")
    base.repos.add_new_repo("local", base.conf, baseurl=[f"file://{copy}"],
                            skip_if_unavailable=False)
    base.fill_sack(load_system_repo=False)
    return base


def label(package):
    return f"{package.name}-{package.version}-{package.release}.{package.arch}"


def resolve(base, wanted):
    base.reset(goal=True)
    base.install_specs(wanted)
    base.resolve()
    return {label(package) for package in base.transaction.install_set}


def draw(base, count, *always):
    names = sorted({package.name for package in base.sack.query().filter(arch__neq="i686")})
    random.Random(1).shuffle(names)
    left = int(count)
    while left:
        name = names.pop()
        try:
            resolve(base, [name, *always])
        except dnf.exceptions.DepsolveError:
            continue
        print(name)
        left -= 1


def judge(base, *always):
    known = {label(package): package for package in base.sack.query()}
    for line in sys.stdin:
        name, *given = line.split()
        own = resolve(base, [name, *always])
        base.reset(goal=True)
        for package in given:
            base.package_install(known[package], strict=True)
        base.resolve()
        added = {label(package) for package in base.transaction.install_set} - set(given)
        print(name, len(own), len(given), *sorted(added))


def hidden(base, *streams):
    try:
        dnf.module.module_base.ModuleBase(base).enable(streams)
    except dnf.exceptions.MarkingErrors as errors:
        # `dnf module enable` too only warns of default streams that are now ruled out.
        if "problems with Defaults" not in str(errors) or errors.no_match_group_specs:
            raise
    everything = base.sack.query(flags=hawkey.IGNORE_MODULAR_EXCLUDES)
    print(*sorted(str(package) for package in set(everything) - set(base.sack.query())), sep="\n")


def install(base, *wanted):
    print(*sorted(resolve(base, list(wanted))), sep="\n")


def invent(repository, path):
    with open(path) as file:
        modules = file.read()
    listed = set(re.findall(r"- (\S+)-(\d+):(\S+)-(\S+)\.(x86_64|noarch)$", modules, re.M))
    ordinary = {(name, "0", "0.1", "1", "noarch") for name, *_ in listed}
    primary = "".join(
        f'<package type="rpm"><name>{name}</name><arch>{arch}</arch>'
        f'<version epoch="{epoch}" ver="{version}" rel="{release}"/></package>\n'
        for name, epoch, version, release, arch in sorted(listed | ordinary))
    repomd = ""
    os.makedirs(f"{repository}/repodata")
    for kind, text in ("primary", f"<metadata>{primary}</metadata>"), ("modules", modules):
        with open(f"{repository}/repodata/{kind}", "w") as file:
            file.write(text)
        repomd += (f'<data type="{kind}"><location href="repodata/{kind}"/><checksum type="sha256">'
                   f'{hashlib.sha256(text.encode()).hexdigest()}</checksum></data>')
    with open(f"{repository}/repodata/repomd.xml", "w") as file:
        file.write(f"<repomd>{repomd}</repomd>")


def main(repository, command, *arguments):
    if command == "invent":
        return invent(repository, *arguments)
    with tempfile.TemporaryDirectory() as scratch:
        questions = {"draw": draw, "judge": judge, "hidden": hidden, "install": install}
        questions[command](open_base(repository, scratch), *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
