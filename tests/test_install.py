import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        check=True,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    ).stdout


def test_importing_and_fitting_load_no_heavy_library():
    code = "import sys, subspace_regions as sr; sr.fit(*sr.make_data(4, 3, [2], 1, 50)[:2])"
    loaded = python("-c", f"{code}; print(*sys.modules)").split()
    assert not {"cvxpy", "matplotlib", "pandas", "polars", "sklearn", "IPython", "sphinx"} & set(
        loaded
    )


def test_each_public_name_is_there_but_the_import_loads_none_of_them():
    code = "import sys, subspace_regions as sr; assert 'numpy' not in sys.modules"
    names = python("-c", f"{code}; print(*(n for n in dir(sr) if getattr(sr, n)))").split()
    assert {"fit", "Fit", "load", "paper", "plots", "theory"} <= set(names)


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space")
def test_problems_past_a_limit_are_refused_within_two_gigabytes(tmp_path):
    grid = {name: list(range(5, 105)) for name in ("m1", "m2", "n", "sigma")}
    (tmp_path / "a.yml").write_text(json.dumps({"replications": 1, "seed": 0, "grid": grid}))
    code = """
import resource, subspace_regions as sr
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
for call in (
    lambda: sr.run_study("a.yml"),
    lambda: sr.simulate(5, 4, [1], 1, 50, 2 * 10**9),
    lambda: sr.simulate(100000, 100000, [1], 1, 10**6, 1),
    lambda: sr.make_data(1000, 1000, [1], 1, 10**6, design="rank_one"),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""
    output = python("-c", code, cwd=tmp_path, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert output.count("the limit is") == 4


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readme_example_runs_outside_the_checkout(root, tmp_path, source):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(root / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, project)
    if source == "wheel":
        python("-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, project)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
            subprocess.run(git + command, cwd=project, check=True)
        requirement = f"git+{project.as_uri()}"
    python("-m", "pip", "install", "-q", "--no-deps", "--target", site, requirement)

    example = re.search(r"```python\n(.*?)```", (root / "README.md").read_text("utf-8"), re.S)[1]
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = python("-c", f"{example}print(sr.__file__)", cwd=tmp_path, env=environment)
    assert "95% region" in output and Path(output.splitlines()[-1]).is_relative_to(site)
