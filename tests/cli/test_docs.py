import re
from dataclasses import fields
from pathlib import Path

import click
import pytest

import zbook
from zbook.cli import main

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
    assert set(zbook.__all__) <= set(re.findall(r"\w+", read("docs/python.md")))


def test_the_readme_lists_every_page():
    pages = {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
    assert pages <= set(re.findall(r"\((docs/[\w-]+\.md)\)", read("README.md")))
