#!/usr/bin/python3
"""Compares `cloche audit --exe --load` with a real loader on random load orders.

    load_orders.py libraries FOLDER COMPILER...     builds the libraries
    load_orders.py compare ROOT COUNT [EMULATOR...] ROOT has them in /t, with opener and libgomp

A verdict is which load fails first and which file the loader names.
"""
import json
import os
import random
import subprocess
import sys

LIBRARIES = 48


def build(folder, compiler):
    """Blocks of many sizes, alignments and TLS models, some used from other libraries."""
    chance = random.Random(1)
    descriptors = [] if "aarch64" in compiler[0] else ["-mtls-dialect=gnu2"]
    traditional = ["-mtls-dialect=trad"] if "aarch64" in compiler[0] else []
    for index in range(LIBRARIES):
        size = chance.choice([chance.randint(1, 64), chance.randint(64, 300),
                              chance.randint(64, 300), chance.randint(300, 700)])
        size = {5: 1600, 11: 2000, 17: 513, 23: 512}.get(index, size)
        align = {29: 32, 37: 64}.get(index, chance.choice([1, 4, 8, 8, 16]))
        model = ["-ftls-model=initial-exec"] if index % 2 == 0 and index else descriptors
        needed = chance.sample(range(index), chance.choice([0, 0, 1, 2, 3])) if index > 8 else []
        source = f"__thread char b{index}[{size}] __attribute__((aligned({align})));\n"
        source += f"char *own{index}(void) {{ return b{index}; }}\n"
        if needed and chance.random() < 0.4:
            source += f"extern __thread char b{needed[0]}[];\n"
            source += f"char *other{index}(void) {{ return b{needed[0]}; }}\n"
        subprocess.run([*compiler, "-xc", "-", "-O1", "-fPIC", "-shared", "-nostdlib",
                        *(traditional if index % 7 == 3 else model),
                        "-o", f"{folder}/libt{index}.so", f"-Wl,-soname,libt{index}.so",
                        "-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed", f"-L{folder}",
                        *[f"-lt{other}" for other in needed]], input=source.encode(), check=True)


def random_order(chance):
    order = [f"/t/libt{index}.so" + (":global" if chance.random() < 0.1 else "")
             for index in chance.sample(range(LIBRARIES), chance.randint(1, 9))]
    order.insert(chance.choice([len(order), chance.randint(0, len(order))]), "/t/libgomp.so.1")
    return order


def real_verdict(line):
    if line == "ok":
        return None
    position, file, reason = line.split(": ", 2)
    assert reason == "cannot allocate memory in static TLS block", line
    return int(position.split()[1]), os.path.basename(file)


def modelled_verdict(root, order):
    result = subprocess.run(["cloche", "audit", "-q", "--json", "-j1", "--root", root, "--exe",
                             "/t/opener", "--load", ",".join(order),
                             "--env", "GLIBC_TUNABLES=" + os.environ.get("GLIBC_TUNABLES", "")],
                            stdout=subprocess.PIPE, check=False)
    errors = [each for each in json.loads(result.stdout)["findings"] if each["severity"] == "error"]
    assert result.returncode == len(errors) <= 1, result
    assert all(error["rule"] == "static-tls" for error in errors), errors
    return (len(errors[0]["order"]), os.path.basename(errors[0]["file"])) if errors else None


def compare(root, count, emulator):
    chance = random.Random(2)
    orders = [random_order(chance) for _ in range(count)]
    lines = subprocess.run([*emulator, "-L", root, f"{root}/t/opener"], check=True, text=True,
                           input="".join(",".join(order) + "\n" for order in orders),
                           stdout=subprocess.PIPE).stdout.splitlines()
    assert len(lines) == count, lines[-1:]
    verdicts = [real_verdict(line) for line in lines]
    wrong = 0
    for order, real in zip(orders, verdicts):
        modelled = modelled_verdict(root, order)
        if modelled != real:
            wrong += 1
            print(f"{','.join(order)}: really {real}, modelled {modelled}", file=sys.stderr)
    failures = [verdict for verdict in verdicts if verdict]
    print(json.dumps({"orders": count, "failing": len(failures), "wrong": wrong,
                      "in_libgomp": sum(file.startswith("libgomp") for _, file in failures)}))


if sys.argv[1] == "libraries":
    build(sys.argv[2], sys.argv[3:])
else:
    compare(sys.argv[2], int(sys.argv[3]), sys.argv[4:])
