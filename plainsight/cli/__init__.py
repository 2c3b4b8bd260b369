"""Dispatch on the first word, importing only the command that was asked for."""

import sys
from importlib import import_module

from plainsight.errors import PlainsightError

# Each is the function of that name: in `plainsight.owner`, or in a module of that name here.
OWNER_COMMANDS = {
    "mark": "Mark some of your images before you publish them",
    "check": "See whether downloaded copies still carry the mark",
    "forecast": "Estimate how likely an audit is to succeed",
    "audit": "Ask a suspect model whether it was trained on the marked images",
    "verify": "Check an audit's evidence",
}
COMMANDS = OWNER_COMMANDS | {
    "demo": "Run the paper's three stages and an audit, on small networks",
    "sweep": "Run a study's grid",
    "report": "Turn a study into tables, figures and a page",
}
TRAINER_COMMANDS = {
    "fit": "Train a classifier or make a Mark (LightningCLI)",
    "validate": "Measure a checkpoint on the validation data",
    "test": "Measure a checkpoint on the test data",
    "predict": "Label the test images with a checkpoint",
}


def main() -> None:
    try:
        _dispatch(sys.argv[1:])
    except (PlainsightError, OSError) as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: list[str]) -> None:
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        print("usage: plainsight COMMAND [--help]\n")
        for command, summary in (COMMANDS | TRAINER_COMMANDS).items():
            print(f"  {command:<10}{summary}")
    elif name == "--version":
        print(import_module("importlib.metadata").version("plainsight-audit"))
    elif name in TRAINER_COMMANDS:
        import_module("plainsight.cli.trainer").run()
    elif name in COMMANDS:
        from plainsight.cli.arguments import run_command

        module = "plainsight.owner" if name in OWNER_COMMANDS else f"plainsight.cli.{name}"
        run_command(getattr(import_module(module), name), arguments[1:])
    else:
        raise PlainsightError(f"unknown command {name!r}; `plainsight --help` lists them")
