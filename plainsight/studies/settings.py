"""What a study may set: a few named settings, and any flag of `fit` for some of the stages."""

import difflib
from collections.abc import Collection, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

import yaml

from plainsight.errors import PlainsightError
from plainsight.studies.runs import CONFIGS

DEFAULTS: dict[str, Any] = {
    "method": "trigger",
    "dataset": "cifar10",
    "network": "small",
    "shadow_network": None,
    "source_class": 3,
    "target_class": 2,
    "rate": 0.001,
    "count": None,
    "epsilon": 16 / 255,
    "owners": 1,
    "seed": 0,
}
SCOPES = ("classifiers", "shadow", "target", "mark")
GROUPS = ("data", "model", "trainer")
# The sweep sets these itself, from the named settings and from where it puts the runs.
RESERVED = {
    *(f"model.{name}" for name in (*DEFAULTS, "owner", "shadow", "clean_run", "class_path")),
    *("data.source", "data.marks", "trainer.default_root_dir", "trainer.devices"),
}


@cache
def read_config(name: str) -> dict[str, Any]:
    return yaml.safe_load((CONFIGS / f"{name}.yaml").read_bytes())


def method_names() -> list[str]:
    """Every shipped config that names a module other than a classifier."""
    names = sorted(path.stem for path in CONFIGS.glob("*.yaml"))
    modules = {name: read_config(name).get("model", {}).get("class_path") for name in names}
    return [name for name in names if modules[name] and ".classifiers." not in modules[name]]


def refuse_unknown(what: str, name: Any, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        close = difflib.get_close_matches(str(name), known, n=1, cutoff=0.75)
        hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(known))}"
        raise PlainsightError(f"unknown {what} {name!r}: {hint}")


def check_setting(key: str, value: Any) -> Any:
    """The value as the plan takes it. Flags' own names and values are left to `fit`'s parser."""
    if "." in key:
        _check_flag(key)
        return value
    refuse_unknown("key", key, DEFAULTS)
    if value is None and DEFAULTS[key] is None:
        return None
    if key == "method":
        refuse_unknown("method", value, method_names())
    elif key in ("rate", "epsilon"):
        return _share(key, value)
    elif key in ("count", "owners", "seed"):
        least = 0 if key == "seed" else 1
        most = 1000 if key == "owners" else 2**32 - 2
        if type(value) is not int or not least <= value <= most:
            raise PlainsightError(f"{key} is a whole number from {least} to {most}, not {value!r}")
    elif type(value) not in ((int, str) if key.endswith("_class") else (str,)):
        raise PlainsightError(f"{key} takes one name, not {value!r}; lists belong in the grid")
    return value


def _share(key: str, value: Any) -> float:
    text = str(value)
    try:
        share = float(Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except (ValueError, ZeroDivisionError, OverflowError):
        share = 0
    if not 0 < share <= 1:
        raise PlainsightError(
            f"{key} is above 0 and at most 1, written like 0.01, 1% or 16/255, not {value!r}"
        )
    return share


def _check_flag(key: str) -> None:
    scope, flag = key.split(".", 1)
    if scope in ("data", "trainer"):
        flag = key
    elif scope == "model":
        raise PlainsightError(f"say whose {key!r} is: start it with a method, or {SCOPES}")
    else:
        refuse_unknown(f"stage in {key!r}:", scope, [*SCOPES, *method_names()])
        refuse_unknown(f"group in {key!r}:", flag.split(".")[0], GROUPS)
    if flag.replace(".init_args", "") in RESERVED or "." not in flag:
        raise PlainsightError(f"the sweep sets {key!r} itself, from {', '.join(DEFAULTS)}")


def scoped_flags(settings: Mapping[str, Any], *scopes: str) -> dict[str, Any]:
    """The flags for all stages, then those of each scope. The later ones win."""
    flags = {key: settings[key] for key in settings if key.startswith(("data.", "trainer."))}
    for prefix in (f"{scope}." for scope in scopes):
        flags |= {key[len(prefix) :]: settings[key] for key in settings if key.startswith(prefix)}
    return flags
