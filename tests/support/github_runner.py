"""A stand-in for GitHub's runner: runs the shell steps of a workflow and of its local actions.

Usage: github_runner.py WORKFLOW EVENT, in the checkout. The cache, the artifacts and the job
summary go under ../github. It knows only the expressions and actions that the examples use.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

STATE = Path("../github").resolve()


def evaluate(expression, context):
    def look_up(match):
        if match[0].startswith("'") or match[0] == "fromJSON":
            return match[0]
        value = context
        for key in match[0].split("."):
            value = value.get(key, "") if value else ""
        return repr(value)

    python = re.sub(r"'[^']*'|[A-Za-z][\w.-]*", look_up, expression.replace("always()", "1"))
    return eval(python.replace("&&", "and"), {"fromJSON": json.loads})


def expand(texts, context):
    return {
        key: re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(evaluate(m[1].strip(), context)), str(text))
        for key, text in texts.items()
    }


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    elif source.exists():
        shutil.copy(source, target)


def use_hosted_action(name, inputs):
    if name == "actions/upload-artifact":
        copy(Path(inputs["path"]), STATE / "artifacts" / inputs["name"])
    elif name == "actions/download-artifact":
        for artifact in (STATE / "artifacts").glob(inputs["pattern"]):
            copy(artifact, Path(inputs["path"]) / artifact.name)
    elif name.startswith("actions/cache/"):
        # Of the paths, only the image: the tests' store is too large to copy.
        image, saved = Path(inputs["path"].split("\n")[0]), STATE / "cache" / inputs["key"]
        copy(*((image, saved) if name.endswith("save") else (saved, image)))
        return {"cache-hit": str(saved.exists()).lower()}
    else:
        assert name == "actions/checkout", name
    return {}


def run_script(script, env):
    with tempfile.NamedTemporaryFile("r") as output:
        command = ["bash", "-eo", "pipefail", "-c", script]
        status = subprocess.run(command, env={**env, "GITHUB_OUTPUT": output.name}).returncode
        return status == 0, dict(line.rstrip("\n").split("=", 1) for line in output)


def run_steps(steps, context, env):
    passed = True
    context["steps"] = {}
    for step in steps:
        condition = step.get("if", "1")
        if not (passed or "always()" in condition) or not evaluate(condition, context):
            continue
        step_env = {**env, **expand(step.get("env", {}), context)}
        inputs = expand(step.get("with", {}), context)
        good, outputs = True, {}
        if "run" in step:
            good, outputs = run_script(step["run"], step_env)
        elif step["uses"].startswith("./"):
            action = yaml.safe_load(Path(step["uses"], "action.yml").read_text())
            defaults = {key: value["default"] for key, value in action["inputs"].items()}
            step_env["GITHUB_ACTION_PATH"] = os.path.abspath(step["uses"])
            inner = {**context, "inputs": {**defaults, **inputs}}
            good = run_steps(action["runs"]["steps"], inner, step_env)
        else:
            outputs = use_hosted_action(step["uses"].split("@")[0], inputs)
        context["steps"][step.get("id")] = {"outputs": outputs}
        passed = passed and good
    return passed


def main(workflow, event):
    STATE.mkdir(exist_ok=True)
    passed = True
    context = {
        "github": {"event_name": event},
        "runner": {"arch": "X64"},
        "secrets": dict(os.environ),
        "needs": {},
    }
    for name, job in yaml.safe_load(Path(workflow).read_text())["jobs"].items():
        include = job.get("strategy", {}).get("matrix", {}).get("include")
        for matrix in evaluate(include.strip("${} "), context) if include else [{}]:
            context["matrix"] = matrix
            env = {
                **os.environ,
                "GITHUB_JOB": name,
                "GITHUB_STEP_SUMMARY": str(STATE / "summary.md"),
                "RUNNER_TEMP": tempfile.mkdtemp(dir=STATE),
            }
            passed = run_steps(job["steps"], context, env) and passed
        context["needs"][name] = {"outputs": expand(job.get("outputs", {}), context)}
    return 0 if passed else 1


sys.exit(main(*sys.argv[1:]))
