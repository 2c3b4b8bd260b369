"""From a typed function to a command: its docstring is the help, and its result is printed."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from docstring_parser import parse
from jsonargparse import ArgumentParser

_PATHS = (Path, Path | None)


def run_command(function: Callable[..., object], arguments: Sequence[str]) -> None:
    """Keyword-only parameters become options, and the others are given by position."""
    described, parameters = parse(function.__doc__ or ""), inspect.signature(function).parameters
    helps = {
        each.arg_name: (each.description or "").replace("%", "%%") for each in described.params
    }
    parser = ArgumentParser(
        prog=f"plainsight {function.__name__}", description=described.short_description
    )
    forms = {name: form for name, each in parameters.items() if (form := _form(each)) is not None}
    for name, form in forms.items():
        is_option = parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
        parser.add_argument(f"--{name}" if is_option else name, help=helps[name], **form)
    parser.add_function_arguments(function, skip=set(forms), as_group=False)
    values = parser.parse_args([_with_underscores(argument) for argument in arguments]).as_dict()
    for name in forms:
        if parameters[name].annotation in _PATHS and values[name] is not None:
            values[name] = Path(values[name]).expanduser()
    if (result := function(**values)) is not None:
        print(result)


def _form(parameter: inspect.Parameter) -> dict[str, Any] | None:
    """How to read switches and plain text, which YAML would not leave alone: think of a label
    called 007 or null. None leaves the parameter to its type."""
    kind = parameter.annotation
    required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
    if kind is bool:
        return {"action": "store_true"}
    if str not in (kind, *get_args(kind)) and kind not in _PATHS and not required:
        return None
    if parameter.kind is not parameter.KEYWORD_ONLY:
        return {"nargs": "+"} if kind == list[Path] else {}
    return {"required": True} if required else {"default": parameter.default}


def _with_underscores(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return f"--{name[2:].replace('-', '_')}{equals}{value}" if name.startswith("--") else argument
