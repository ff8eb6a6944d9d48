"""Writes the page of options, the man page and the bash completion. `make docs` runs it.

usage: generate.py DUMP FOLDER

DUMP is the program built from dump.c, and FOLDER is the root of the tree to write in. Each result
has a template beside this script. The tables' parts take the place of its markers: @options@.
"""

from __future__ import annotations

import itertools
import json
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator


@dataclass
class Option:
    name: str
    aliases: str
    value_name: str | None
    default: str | None
    help: str
    section: str
    variable: str
    secret: bool
    on_by_default: bool

    def flags(self, negation: str) -> list[str]:
        """The flags, short ones first. A switch that is on by default is shown with `negation`."""
        long = f"--{negation if self.on_by_default else ''}{self.name}"
        return [*(f"-{alias}" for alias in self.aliases.split()), long]


@dataclass
class OwnFlag:
    """A flag of one command, which is not in the table of options."""

    name: str
    value_name: str | None
    choices: str | None
    help: str
    refused: bool


@dataclass
class Command:
    name: str
    summary: str
    details: str
    operands: str
    takes_json: bool
    takes: list[str]
    own_flags: list[OwnFlag]


def sections(options: list[Option]) -> list[tuple[str, list[Option]]]:
    return [(name, list(rows)) for name, rows in itertools.groupby(options, lambda o: o.section)]


def options_taken(command: Command, options: list[Option], code: Callable[[str], str]) -> str:
    """Names the options that a command takes, by whole sections where that is shorter."""

    def listed(rows: list[Option]) -> str:
        return ", ".join(code(row.variable if row.secret else f"--{row.name}") for row in rows)

    parts = [code("--json")] if command.takes_json else []
    if len(command.own_flags) > 1:
        parts.append(f"its own, which {code('--help')} lists")
    elif command.own_flags:
        parts.append(code(command.own_flags[0].name))
    for section, rows in sections(options):
        taken = [row for row in rows if row.name in command.takes]
        others = [row for row in rows if row.name not in command.takes]
        if len(taken) > len(others):
            parts.append(f"{section} except {listed(others)}" if others else section)
        elif taken:
            parts.append(listed(taken))
    return "; ".join(parts) or "none"


# docs/options.md


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def markdown_commands(commands: list[Command], options: list[Option]) -> Iterator[str]:
    yield "| Command | What it does | Its options |\n|---|---|---|"
    for command in commands:
        taken = options_taken(command, options, "`{}`".format)
        yield table_row(
            f"`mpiboot {command.name}{command.operands}`",
            command.summary,
            taken,
        )


def markdown_options(options: list[Option]) -> Iterator[str]:
    for section, rows in sections(options):
        yield f"\n## {section}\n\n| Option | Meaning |\n|---|---|"
        for row in rows:
            usage = f"{', '.join(row.flags('no-'))} {row.value_name or ''}".rstrip()
            meaning = f"do not {row.help}" if row.on_by_default else row.help
            if row.value_name and row.default is not None:
                meaning += f". Default: {row.default}"
            yield table_row(f"`{row.variable if row.secret else usage}`", meaning)


# The man page

# Typesetters would otherwise turn these into characters that no shell understands.
ROFF_ESCAPES = str.maketrans(
    {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
)


def roff(text: str) -> str:
    return text.translate(ROFF_ESCAPES).replace("|", r"|\:")


def bold(text: str) -> str:
    return rf"\fB{roff(text)}\fR"


def with_placeholders(text: str) -> str:
    """Sets the words in capitals in italics."""
    return re.sub("[A-Z]+", r"\\fI\g<0>\\fR", roff(text))


def prose(text: str) -> str:
    """Sets the flags in bold."""
    return re.sub(r"(?<!\S)\\-\\-(\\-|[a-z])*", r"\\fB\g<0>\\fR", roff(text))


def sentence(phrase: str) -> str:
    is_name = phrase.startswith("mpi")  # mpiboot and mpirun keep their small letter
    return prose(phrase if is_name else phrase[0].upper() + phrase[1:]) + "."


def paragraph(text: str) -> Iterator[str]:
    """Roff knows the end of a sentence by the end of a line, and its linters want short lines."""
    for part in re.split(r"(?<=\.)\s+", text):
        for line in textwrap.wrap(part, 76, break_long_words=False, break_on_hyphens=False):
            yield rf"\&{line}" if line.startswith(".") else line


def man_usage(command: Command) -> str:
    return bold(f"mpiboot {command.name}") + with_placeholders(f" [OPTION...]{command.operands}")


def man_commands(commands: list[Command], options: list[Option]) -> Iterator[str]:
    for command in commands:
        yield f".TP\n{man_usage(command)}"
        yield from paragraph(prose(command.details) or sentence(command.summary))
        yield ".IP"
        taken = options_taken(command, options, bold)
        yield from paragraph(f"Options: {taken}.")


def man_options(options: list[Option]) -> Iterator[str]:
    for section, rows in sections(options):
        yield f".SS {roff(section)}"
        for row in rows:
            usage = ", ".join(map(bold, row.flags("[no-]")))
            usage += with_placeholders(f" {row.value_name}") if row.value_name else ""
            yield f".TP\n{bold(row.variable) if row.secret else usage}"
            yield from paragraph(sentence(row.help))
            if row.secret:
                yield "It has no flag, since any user can read a command line."
            elif row.on_by_default:
                yield "On by default."
            elif row.value_name and row.default is not None:
                yield from paragraph(f"Default: {bold(row.default)}.")


def man_own_flags(commands: list[Command]) -> Iterator[str]:
    for command in commands:
        if command.own_flags:
            yield f".SS Only for {command.name}"
        # Neighbours that mean the same share one entry.
        for meaning, flags in itertools.groupby(command.own_flags, lambda flag: flag.help):
            for index, flag in enumerate(flags):
                value = roff(flag.choices or "") or with_placeholders(flag.value_name or "")
                yield ".TQ" if index else ".TP"
                yield f"{bold(flag.name)} {value}".rstrip()
            yield from paragraph(sentence(meaning))


# The bash completion

KINDS = {"FILE": "file", "PATH": "file", "DIR": "folder", "COMMAND": "program", "USER": "user"}


def choice(words: Iterable[str]) -> str:
    return f"'{' '.join(['choice', *words])}'"


def kind_of(value_name: str | None) -> str:
    """What to offer after a flag. In "N|gpu|cpu", a word in capitals is only a placeholder."""
    if not value_name:
        return "switch"
    if "|" in value_name:
        return choice(word for word in value_name.split("|") if not word[0].isupper())
    return KINDS.get(value_name, "text")


def bash_flags(command: Command, options: list[Option]) -> Iterator[tuple[str, str]]:
    yield "--help", "switch"
    if command.takes_json:
        yield "--json", "switch"
    for option in options:
        if option.name in command.takes and not option.secret:
            yield from ((name, kind_of(option.value_name)) for name in option.flags(""))
            if not option.value_name:
                yield f"--no-{option.name}", "switch"
    for flag in command.own_flags:
        if not flag.refused:
            kind = choice(flag.choices.split("|")) if flag.choices else kind_of(flag.value_name)
            yield flag.name, kind


def bash_cases(commands: list[Command], options: list[Option]) -> Iterator[str]:
    for command in commands:
        yield f"    {command.name})"
        yield f"        takes_program={str('PROGRAM' in command.operands).lower()}"
        yield "        flags=("
        yield from (f"            [{name}]={kind}" for name, kind in bash_flags(command, options))
        yield "        ) ;;"


def write(path: Path, template: str, **parts: Iterable[str]) -> None:
    """Writes a template with the lines of each part in place of its marker."""
    text = Path(__file__).with_name(template).read_text(encoding="utf-8")
    text = re.sub(r"@(\w+)@", lambda marker: "\n".join(parts[marker[1]]), text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def main(dump: str, folder: str) -> None:
    tables = json.loads(subprocess.check_output([dump]))
    options = [Option(**row) for row in tables["options"]]
    commands = [
        Command(**{**row, "own_flags": [OwnFlag(**flag) for flag in row["own_flags"]]})
        for row in tables["commands"]
    ]
    write(
        Path(folder, "docs/options.md"),
        "markdown.in",
        commands=markdown_commands(commands, options),
        options=markdown_options(options),
    )
    write(
        Path(folder, "share/man/man1/mpiboot.1"),
        "man.in",
        version=[tables["version"]],
        synopsis=map(man_usage, commands),
        commands=man_commands(commands, options),
        options=man_options(options),
        own_flags=man_own_flags(commands),
    )
    write(
        Path(folder, "share/bash-completion/completions/mpiboot"),
        "bash.in",
        commands=[" ".join(command.name for command in commands)],
        cases=bash_cases(commands, options),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
