"""Prints, as JSON, questions made from pypa/packaging's test vectors and the right answers.

Every string in the vectors is tried as each kind of input, and the `packaging` that this Python
finds gives the answer. Releases before 26 have bugs that the vectors' own commit has fixed. With
one of those, an answer that a vector records wins, and questions in the fixed areas are left out.
"""
import functools
import itertools
import json
import pathlib
import re
import sys
from unittest import mock

import packaging
from packaging import _manylinux, markers, requirements, specifiers, tags, utils, version

IS_CURRENT = int(packaging.__version__.split(".")[0]) >= 26
ENVIRONMENT = {
    "implementation_name": "cpython", "implementation_version": "3.9.2", "os_name": "posix",
    "platform_machine": "aarch64", "platform_python_implementation": "CPython",
    "platform_release": "", "platform_system": "Linux", "platform_version": "",
    "python_full_version": "3.9.2", "python_version": "3.9", "sys_platform": "linux", "extra": "",
}

vectors = {}
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.json")):
    vectors.update(json.loads(path.read_text()))
answers = {}


def cases(name):
    return vectors[name]["cases"]


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def ask(function, *inputs):
    try:
        answer = function(*inputs)
    except ValueError:
        answer = "invalid"
    answers[(function.__name__, *inputs)] = answer
    return answer != "invalid"


def normalize(text):
    return str(version.Version(text))


def prerelease(text):
    return version.Version(text).is_prerelease


def compare(left, right):
    left, right = version.Version(left), version.Version(right)
    return "<" if left < right else ">" if left > right else "="


def specifier(text):
    return bool(specifiers.SpecifierSet(text).prereleases)


def contains(text, candidate):
    return specifiers.SpecifierSet(text).contains(candidate, prereleases=True)


def marker(text, environment):
    return markers.Marker(text).evaluate(json.loads(environment))


def requirement(text):
    parsed = requirements.Requirement(text)
    extras = ",".join(sorted({utils.canonicalize_name(extra) for extra in parsed.extras}))
    return f"{name(parsed.name)}|{extras}|{parsed.url or ''}|{int(bool(parsed.marker))}"


def name(text):
    return utils.canonicalize_name(text)


def file_name(text):
    if not text.endswith(".whl"):
        return "%s %s" % utils.parse_sdist_filename(text)
    project, release, _, found = utils.parse_wheel_filename(text)
    return " ".join([project, str(release), *sorted(map(str, found))])


def supported(python, glibc, arch):
    series = tuple(map(int, python.split(".")))
    with mock.patch.object(_manylinux, "_get_glibc_version", lambda: (2, int(glibc[2:]))):
        takes_list = int(packaging.__version__.split(".")[0]) >= 24
        platforms = list(_manylinux.platform_tags([arch]) if takes_list
                         else _manylinux.platform_tags("linux_" + arch, arch))
    platforms.append("linux_" + arch)
    own = "cp%d%d" % series
    abi = own + ("m" if series < (3, 8) else "")
    return " ".join(map(str, [*tags.cpython_tags(series, [abi], platforms),
                              *tags.compatible_tags(series, own, platforms)]))


def was_fixed(text, candidate):
    """Before 26, < and > compared whole releases, === normal forms, and .* mishandled epochs."""
    for clause in specifiers.SpecifierSet(text):
        if clause.operator == "===" or ("!" in clause.version and "*" in clause.version):
            return True
        if clause.operator in "<>" and release_of(clause.version) == release_of(candidate):
            return True
    return False


@functools.lru_cache(maxsize=None)
def release_of(text):
    return version.Version(version.Version(text).base_version)


def ask_about_strings():
    texts = sorted(set(strings_in([vector["cases"] for vector in vectors.values()])))
    texts += [f"a-1-{tag}.whl" for key in vectors if key.startswith("TestParseTag")
              for tag in cases(key)]
    texts += [f"a-1-{python}-none-any.whl"
              for python in cases("TestParseTag.test_identifier_interpreter_is_valid")]
    texts += [f"a{operator}1.0{ending}" for operator in cases("OPERATORS")
              for ending in (".post1.*", "+local", " ", "\t", "\n")]
    texts += [f"a @ {url}" for url in cases("TestRequirementParsing.test_file_url")]
    texts += [f"a; {text}" for text in cases("TestRequirementParsing.test_valid_marker")]
    texts += [f"os_name == 'posix'{ending}" for ending in (" ", "\t", " \t", "\n", "\r", "\r\n")]
    plain = [text for text in texts if IS_CURRENT or (text.isascii() and "\\" not in text)]

    versions = [text for text in plain if ask(normalize, text)]
    ranges = [text for text in plain if ask(specifier, text) and text.isascii()]
    for text in plain:
        if text.isascii():  # Nothing else is a name, so nothing else is ever normalized.
            ask(name, text)
        if not IS_CURRENT and re.search("[<>][^=]|===", text):
            answers.pop(("specifier", text), None)
        if IS_CURRENT or not re.search(r"[\r\n]|file:|a-1-|extra == .v|\) with", text):
            ask(requirement, text)
            ask(marker, text, json.dumps(ENVIRONMENT))
            ask(file_name, text)
    for text in versions:
        ask(prerelease, text)
    for left, right in itertools.product(cases("VERSIONS"), versions):
        ask(compare, left, right)
    for text, candidate in itertools.product(ranges, versions):
        if IS_CURRENT or not was_fixed(text, candidate):
            ask(contains, text, candidate)


def ask_about_markers():
    variables = cases("VARIABLES") + cases("PEP_345_VARIABLES") + cases("SETUPTOOLS_VARIABLES")
    for variable, operator, value in itertools.product(
            variables, cases("OPERATORS"), cases("VALUES") + ["3.9", "3.10", "linux"]):
        # Before 26, text had an order and any value could be taken for a version.
        if IS_CURRENT or "in" in operator or (variable.startswith("python_") and "version" in
                                              variable and value[0].isdigit()):
            ask(marker, f"{variable} {operator} '{value}'", json.dumps(ENVIRONMENT))
            ask(marker, f"'{value}' {operator} {variable}", json.dumps(ENVIRONMENT))


def take_recorded_answers():
    for key, vector in vectors.items():
        fields = vector.get("args")
        for case in vector["cases"] if isinstance(fields, list) else []:
            row = dict(zip(fields, case))
            text = row.get("spec_str", row.get("specifier"))
            expected = row.get("expected")
            leaves_out = any(value is False for field, value in row.items() if "pre" in field)
            if "version" in row and text is not None and isinstance(expected, bool):
                if not leaves_out:
                    answers["contains", text, row["version"]] = expected
            elif "marker_string" in row and isinstance(expected, bool):
                environment = json.dumps({**ENVIRONMENT, **(row["environment"] or {})})
                answers["marker", row["marker_string"], environment] = expected
            elif "normalized" in row:
                answers["normalize", row["version"]] = row["normalized"]
            elif key.endswith("prereleases_detection"):
                answers["specifier", text] = expected
            elif isinstance(expected, list) and "input" in row and not any(
                    value is not None for field, value in row.items() if "pre" in field):
                if all(ask(normalize, item) for item in row["input"]):
                    answers["choose", text, " ".join(row["input"])] = " ".join(expected)
    for key, question in [("TestVersion.test_invalid_versions", "normalize"),
                          ("TestSpecifier.test_specifiers_invalid", "specifier"),
                          ("test_parse_wheel_invalid_filename", "file_name"),
                          ("test_parse_sdist_invalid_filename", "file_name")]:
        answers.update({(question, text): "invalid" for text in cases(key)})


ask_about_strings()
ask_about_markers()
take_recorded_answers()
for target in itertools.product(["3.6", "3.9", "3.13"], ["2.17", "2.27", "2.36"],
                                ["aarch64", "x86_64"]):
    ask(supported, *target)
json.dump([[*question, {True: "yes", False: "no"}.get(answer, answer)]
           for question, answer in answers.items()], sys.stdout)
