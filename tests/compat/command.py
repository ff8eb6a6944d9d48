"""The commands, options, flags and variables, found by giving each to the real command.

With --help at the end of its line, the command reads the other arguments and starts nothing.
"""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).with_name("programs")

# Values to try, by the name that the help gives an option's value; a switch has none.
SAMPLES = {
    "": ["true", "false", "1", "0", "yes", "no", "on", "off"],
    "N": ["0", "1", "250", "10000", "65535", "1000000"],
    "N|gpu|cpu": ["1", "250", "gpu", "cpu"],
    "N|gpu|cpu|auto": ["1", "250", "gpu", "cpu", "auto"],
    "RANK": ["0", "250"],
    "S": ["0", "90", "2.5", "500ms", "10s", "10m", "1h", "2d"],
    "SIZE": ["0", "8", "1K", "32M", "1.5G"],
    "0,4-7": ["0", "0,4-7"],
    "NAME[=VALUE]": ["A", "A=", "A=b c", "A*"],
    "NAME[:VAR=VALUE]": ["a", "2.20:A=b"],
    "WORDS": ["--mca a 'b c'"],
}
TEXT = ["text"]  # for any other name; so give a renamed value its samples above
# Spellings that the help does not list.
OTHER_SPELLINGS = ["-n4", "--np=4", "--machinefile file", "--warmup_iters 1", "-stepfactor 2"]
# Options that check their values refuse one of these, and name themselves as they do.
BAD_VALUES = ["", "=' ("]


class Option(NamedTuple):
    name: str
    aliases: str
    value_name: str
    default: str
    uses: str
    secret: str

    @property
    def variable(self):
        return "MPIBOOT_" + self.name.upper().replace("-", "_")

    @property
    def flags(self):
        return [f"--{self.name}", *(f"-{alias}" for alias in self.aliases.split())]


class Command:
    def __init__(self, tree):
        self.path = tree.command

    def run(self, *args, env=None):
        argv = [self.path, *args, "--help"]
        return subprocess.run(argv, env=env or {}, capture_output=True, text=True)

    def accepts(self, *args, env=None):
        result = self.run(*args, env=env)
        return result.returncode == 0 and result.stdout.startswith("usage:")

    def option_set_by(self, name, flag):
        """The option that the command names when it refuses a value for the flag."""
        for value in BAD_VALUES:
            if named := re.search(r"--([\w-]+)", self.run(name, f"{flag}={value}").stderr):
                return named[1]
        return None


def option_table(tree, scratch):
    folder = tree.library.parent
    flags = [f"-I{tree.header.parent}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lmpiboot"]
    subprocess.run(["gcc", PROGRAMS / "options.c", "-o", scratch / "options", *flags], check=True)
    lines = subprocess.check_output([scratch / "options"], env={}, text=True).splitlines()
    return [Option(*line.split("\t")) for line in lines]


def variables_read(command, scratch):
    shim = scratch / "getenv.so"
    build = ["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", PROGRAMS / "getenv.c", "-o", shim, "-ldl"]
    subprocess.run(build, check=True)
    return command.run("run", env={"LD_PRELOAD": shim}).stderr.split()


def accepted_values(command, option):
    """They go through the variable, which every command reads and which a secret has too."""
    name = option.value_name
    choices = name.split("|") if re.fullmatch(r"[a-z\d-]+(\|[a-z\d-]+)+", name) else None
    samples = choices or SAMPLES.get(name, TEXT)
    return [value for value in samples if command.accepts("run", env={option.variable: value})]


def option_facts(option, values, read):
    facts = {
        f"option {option.name}: default": option.default or None,
        f"option {option.name}: is secret": option.secret != "0",
        f"option {option.name}: uses": [1 << n for n in range(31) if int(option.uses) >> n & 1],
    }
    if values != TEXT:  # any text will do today, but a later release may check it
        facts[f"option {option.name}: takes"] = values
    if option.variable in read:
        facts[f"variable {option.variable}"] = option.name
    return facts


def flag_facts(command, names, option, values):
    """For each spelling, the commands that take it and the option that it sets."""
    facts = {}
    value = (values or TEXT)[:1] if option.value_name else []
    negation = [] if option.value_name else [f"--no-{option.name}"]
    for flag in option.flags + negation:
        if takers := [name for name in names if command.accepts(name, flag, *value)]:
            facts[f"flag {flag}: commands"] = takers
            if flag not in negation:
                facts[f"flag {flag}: sets"] = command.option_set_by(takers[0], flag)
    return facts


def horovodrun_facts(command):
    """For each flag that is accepted, whether it has a value and what the help says it sets."""
    facts = {}
    entry = r"^  (-[\w-]+)( [A-Z]\S*)?\s+((?:.|\n {4,})*)"
    for flag, value, text in re.findall(entry, command.run("horovodrun").stdout, re.MULTILINE):
        tries = [["1"], ["INFO"]] if value else [[]]
        # These hand the work to Horovod's Python, so they are only listed.
        if "python3" in text or flag == "--config-file":
            facts[f"horovodrun {flag}"] = None
        elif any(command.accepts("horovodrun", flag, *words) for words in tries):
            target = re.search(r"--[\w-]+|[A-Z]+_[A-Z_]+(=\d)?", text)
            facts[f"horovodrun {flag}"] = target and target[0]
            facts[f"horovodrun {flag}: has a value"] = bool(value)
    return facts


def source_names(command):
    """Only the refusal of an unknown source lists them."""
    argv = [command.path, "hosts", "--source", "?"]
    refusal = subprocess.run(argv, env={}, capture_output=True, text=True).stderr
    return re.findall(r"[\w-]+(?=[,)])", refusal)


def observe(tree, scratch):
    command = Command(tree)
    listed = re.findall(r"^  (\w+)  ", command.run().stdout, re.MULTILINE)
    names = [name for name in listed if command.accepts(name)]
    ours = [name for name in names if name != "horovodrun"]
    version = command.run("--version").stdout
    facts = {
        "commands": names,
        "flag -h: commands": [name for name in names if command.accepts(name, "-h")],
        "flag --json: commands": [name for name in ours if command.accepts(name, "--json")],
        "flag --version: prints": re.sub(r"\d[\w.]*", "VERSION", version.strip()),
        "other spellings": [s for s in OTHER_SPELLINGS if command.accepts("bench", *s.split())],
        "option source: takes": source_names(command),
        **horovodrun_facts(command),
    }
    read = variables_read(command, scratch)
    for option in option_table(tree, scratch):
        values = accepted_values(command, option)
        facts.update(option_facts(option, values, read))
        facts.update(flag_facts(command, ours, option, values))
    return facts
