import re
import shlex
import sys
import tomllib
import warnings
from dataclasses import fields
from importlib import metadata
from pathlib import Path

import click
import pytest
from packaging.requirements import Requirement

import zbook
from zbook.cli import main
from zbook.errors import ZbookError, needing_extra

ROOT = Path(__file__).parents[2]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def commands(group, prefix="zbook"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


COMMANDS = dict(commands(main))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help_and_is_in_the_manual(name):
    manual, command = read("docs/cli.md"), COMMANDS[name]
    assert command.help
    assert name in manual
    for option in command.params:
        if isinstance(option, click.Option):
            assert option.help
            assert set(option.opts) <= set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", manual))


def test_every_engine_setting_has_an_option():
    settings = {field.name for field in fields(zbook.EngineOptions) + fields(zbook.Sampling)}
    for name in "zbook render", "zbook say", "zbook voices tune":
        assert settings - {option.name for option in COMMANDS[name].params} == {"sampling"}


def test_every_public_name_is_in_the_manual():
    """A function must stand as `name(`, since some are also the names of fields and arguments."""
    manual = read("docs/python.md")
    for name in zbook.__all__:
        assert (f"`{name}`" if isinstance(getattr(zbook, name), type) else f"`{name}(") in manual


def test_the_readme_lists_every_page():
    pages = {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
    assert pages <= set(re.findall(r"\((docs/[\w-]+\.md)\)", read("README.md")))


PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.M | re.S)


def anchors(page):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_path_that_the_architecture_names_exists():
    """Its paths start at the root or at the package, but for those in ZBOOK_HOME."""
    page = prose("docs/architecture.md")
    in_home = re.search(r"^### Files in `ZBOOK_HOME`.*?^#", page, re.M | re.S)[0]
    path = re.compile(r"`([\w./*-]+(?:/|\.(?:py|toml|js|css|txt)))`")
    paths = set(path.findall(page)) - set(path.findall(in_home))
    assert len(paths) > 50
    assert [p for p in paths if not any([*ROOT.glob(p), *ROOT.glob(f"zbook/{p}")])] == []


def test_the_architectures_layout_has_every_package():
    tree = re.search(r"^    zbook/\n(.*?)^    tests/", read("docs/architecture.md"), re.M | re.S)[1]
    parents, drawn = [], set()
    for indent, name in re.findall(r"^ {6}( *)(\w+)/", tree, re.M):
        parents[len(indent) // 2 :] = [name]
        drawn.add(ROOT.joinpath("zbook", *parents))
    assert all(folder.is_dir() for folder in drawn)
    for pattern in "*", "api/*", "jobs/*", "pipeline/*":
        assert {file.parent for file in ROOT.glob(f"zbook/{pattern}/__init__.py")} <= drawn


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]


def test_nothing_advises_an_install_by_the_name_that_someone_else_holds():
    by_name = re.compile(
        r"(pipx?|uv tool|uv) (install|add)( -\S+| 3\.\d+)* ['\"]?zbook(?![-/])|uvx zbook|zbook\["
    )
    for pattern in "*.md", "docs/*.md", "zbook/**/*.py", "benchmarks/*.py":
        for path in ROOT.glob(pattern):
            assert not by_name.search(read(path)), path


def test_every_install_line_asks_for_the_projects_python():
    pages = [ROOT / "README.md", ROOT / "pyproject.toml", *ROOT.glob("docs/*.md")]
    asked = {
        version
        for page in [*pages, ROOT / "zbook/errors.py"]
        for version in re.findall(r"uv tool install (?:-p (\S+))?", read(page))
    }
    assert asked == {read(".python-version").strip()}


def test_the_requirement_that_fails_on_a_newer_python_gives_the_reason_and_always_applies():
    [onnxruntime] = [
        r for r in map(Requirement, PROJECT["dependencies"]) if r.name == "onnxruntime"
    ]
    assert "no build for Python 3.15" in str(onnxruntime)
    assert onnxruntime.marker.evaluate()
    assert "<" not in PROJECT["requires-python"]


def advice(extra):
    with pytest.raises(ZbookError) as caught, needing_extra(extra, "This"):
        raise ModuleNotFoundError(name="absent.part")
    assert str(caught.value).startswith("This needs the package absent. ")
    return shlex.split(str(caught.value).partition("run: ")[2])


@pytest.mark.parametrize("extra", ["cluster", "mlx-audio", "serve"])
def test_a_missing_extra_is_added_to_the_running_python_by_its_libraries(extra):
    command = advice(extra)
    assert command[:4] == [sys.executable, "-m", "pip", "install"]
    wanted = PROJECT["optional-dependencies"][extra]
    assert {Requirement(r).name for r in command[4:]} == {Requirement(r).name for r in wanted}
    assert "pip" in metadata.requires("sqlite-utils")


def test_a_missing_extra_is_added_from_the_folder_when_zbook_is_not_installed(monkeypatch):
    monkeypatch.setattr(metadata, "requires", lambda _: metadata.distribution("not-installed"))
    assert advice("serve")[-1] == ".[serve]"


@pytest.mark.parametrize("category", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
def test_a_deprecation_fails_only_in_our_own_code(category):
    for module in "zbook", "zbook.engines.piper.engine", __name__, "tones", "zonos2_peer":
        with pytest.raises(category):
            warnings.warn_explicit("old", category, "file.py", 1, module)
    with warnings.catch_warnings(record=True) as seen:
        warnings.warn_explicit("old", category, "file.py", 1, "a_library")
    assert len(seen) == 1
