"""Refusing a study's mistakes before any of it trains, with the parser that `fit` itself uses."""

from collections.abc import Iterable

from plainsight.cli.trainer import check
from plainsight.errors import PlainsightError
from plainsight.networks import build_network
from plainsight.studies.plan import Stage
from plainsight.studies.runs import flags
from plainsight.studies.settings import method_names, scoped_flags
from plainsight.studies.study import Cell


def check_flags(cells: Iterable[Cell]) -> None:
    commands, networks = {}, set()
    for settings in (cell.settings for cell in cells):
        networks |= {settings["network"], settings["shadow_network"]}
        named = {key.split(".")[0] for key in settings} | {settings["method"]}
        stages = {name: ("classifiers", name) for name in ("shadow", "target")}
        stages |= {name: ("mark", name) for name in method_names() if name in named}
        for config, scopes in stages.items():
            commands[tuple(flags(config, scoped_flags(settings, *scopes)))] = config
    for name in sorted(networks):
        build_network(name, 2)
    for arguments, config in commands.items():
        try:
            check(arguments)
        except PlainsightError as error:
            raise PlainsightError(f"in the study's settings for {config}: {error}") from error


def check_data(stages: Iterable[Stage]) -> None:
    """This also downloads and decodes each source once, where its progress can be seen."""
    for stage in stages:
        source = stage.data.open()
        for key in ("model.source_class", "model.target_class"):
            source.class_index(stage.settings.get(key, 0))
