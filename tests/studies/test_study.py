"""Study files and their plans. Nothing here trains."""

from collections import Counter

import pytest
from PIL import Image

from plainsight.cli import main
from plainsight.cli.sweep import sweep
from plainsight.errors import PlainsightError
from plainsight.studies.runs import CONFIGS
from plainsight.studies.study import load_study
from plainsight.studies.sweep import Sweep

GRID = "grid: {method: [clean, trigger, mib], rate: [0.001, 1%], seed: [0, 1]}\n"


@pytest.fixture
def write(tmp_path):
    def call(text, encoding="utf-8"):
        (tmp_path / "study.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "study.yaml"

    return call


@pytest.fixture
def work(write, tmp_path):
    return lambda text: Sweep.plan(load_study(write(text)), tmp_path, tmp_path, {}).work()


def kinds(stages):
    return Counter(stage.kind for stage in stages)


def test_cells_share_their_shadow_and_their_clean_model(work):
    counts = kinds(work(GRID).values())
    assert counts == {"shadow": 2, "clean": 2, "mark": 8, "marked": 8, "result": 8}


@pytest.mark.parametrize(
    ("change", "again"),
    [
        ("title: Another", {}),
        ("settings: {epsilon: 16/255}", {}),
        ("settings: {epsilon: 8/255}", {"mark": 4, "marked": 4, "result": 4}),
        ("settings: {trigger.model.lr: 0.1}", {"mark": 4, "marked": 4, "result": 4}),
        ("settings: {shadow_network: strided}", {"shadow": 2, "mark": 4, "marked": 4, "result": 4}),
        ("settings: {target.data.preprocess: 'jpeg:75'}", {"clean": 2, "marked": 8, "result": 8}),
    ],
)
def test_a_changed_setting_reruns_only_what_depends_on_it(work, change, again):
    before = work(GRID)
    assert kinds(stage for at, stage in work(GRID + change).items() if at not in before) == again


def test_the_narrower_scope_wins_in_any_order(work):
    text = (
        "settings: {target.data.batch_size: 1, classifiers.data.batch_size: 2, data.batch_size: 3}"
    )
    sizes = {stage.kind: stage.settings.get("data.batch_size") for stage in work(text).values()}
    assert sizes == {"clean": 1, "marked": 1, "shadow": 2, "mark": 3, "result": None}


def test_the_shadow_never_starts_from_the_targets_weights(work):
    seeds = {stage.kind: stage.settings.get("seed_everything") for stage in work("{}").values()}
    assert seeds["clean"] == seeds["marked"] != seeds["shadow"]


def test_each_further_owner_takes_the_next_pair(work):
    stages = work("settings: {owners: 3, source_class: 8, target_class: 7}").values()
    keys = ("model.owner", "model.source_class", "model.target_class")
    marks = [[stage.settings[key] for key in keys] for stage in stages if stage.kind == "mark"]
    assert marks == [[0, 8, 7], [1, 9, 8], [2, 0, 9]]


def test_labelled_axes_set_several_things_and_equal_classes_are_left_out(write):
    text = "grid: {source_class: [2, 3], training: {plain: , hard: {rate: 1e-2, network: vgg16}}}"
    plain, hard = load_study(write(text)).cells()
    assert (plain.labels, plain.settings["rate"]) == (
        {"source_class": 3, "training": "plain"},
        0.001,
    )
    assert (hard.settings["rate"], hard.settings["shadow_network"]) == (0.01, "vgg16")


def test_other_data_is_never_reported_under_the_papers_names(write):
    study = load_study(write("grid: {dataset: [cifar10, cifar100]}")).on("photos/birds")
    [cell] = study.cells()
    assert (cell.labels, cell.settings["dataset"]) == ({"dataset": "birds"}, "photos/birds")


def test_paths_reach_a_data_set_with_a_hyphen_in_its_name(write, tmp_path, monkeypatch, capsys):
    study = write("settings: {dataset: tiny-imagenet}")
    options = ["--out", str(tmp_path), "--paths.tiny-imagenet", str(tmp_path / "absent")]
    monkeypatch.setattr("sys.argv", ["plainsight", "sweep", str(study), *options])
    with pytest.raises(SystemExit):
        main()
    assert "absent" in capsys.readouterr().err


def test_a_surrogates_data_counts_by_its_content_and_not_its_path(write, tiny_source, tmp_path):
    study = load_study(write("settings: {method: narcissus, narcissus.model.other_data: cifar100}"))

    def folder(name, level):
        for part in ("train/a", "train/b", "test/a", "test/b"):
            (tmp_path / name / part).mkdir(parents=True)
            Image.new("L", (32, 32), level).save(tmp_path / name / part / "0.png")
        paths = {"cifar10": str(tiny_source), "cifar100": str(tmp_path / name)}
        [(_, result)] = Sweep.plan(study, tmp_path, tmp_path, paths).cells
        return result.folder

    assert folder("first", 0) == folder("moved", 0) != folder("other", 9)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(write, encoding):
    text = "title: Größe\n" + GRID
    expected = load_study(write(text))
    assert load_study(write(text.replace("\n", "\r\n"), encoding)) == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("gird: {}", "'gird'"),
        ("grid: {methods: [trigger]}", "'methods': did you mean 'method'"),
        ("grid: {method: [trigger, sleeper]}", "method 'sleeper'"),
        ("grid: {method: [shadow]}", "method 'shadow'"),
        ("grid: {method: [clean]}", "nothing to run"),
        ("grid: {look: {a: {epsilom: 0.1}}}", "'epsilom'"),
        ("grid: {seed: [0], seed: [1]}", "'seed' is given twice"),
        ("grid: {seed: [0.5]}", "seed is a whole number"),
        ("settings: {seed: 1}\ngrid: {seed: [2]}", "both"),
        ("settings: {network: [small, vgg16]}", "lists belong in the grid"),
        ("settings: {epsilon: 16}", "16/255"),
        ("settings: {rate: '0,01'}", "'0,01'"),
        ("settings: {traget.model.lr: 1}", "'traget'"),
        ("settings: {model.lr: 1}", "whose"),
        ("settings: {target.model.network: small}", "the sweep sets"),
        ("settings: {target.model.learning: 1}", "learning"),
        ("settings: {narcissus.model.step: 1}", "step"),
        ("settings: {data.fractoin: 1}", "fractoin"),
        ("settings: {network: resnet81}", "resnet81"),
        ("settings: {source_class: horse}", "horse"),
        ("settings: {source_class: 2}", "differs"),
        ("figures: [{kind: curve, x: rate}]", "'rate'"),
        ("version: 2", "upgrade"),
        ("grid: [", "line 1"),
        ("", "must be a mapping"),
        (f"grid: {{seed: {list(range(200))}, count: {list(range(1, 200))}}}", "limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_by_name_before_anything_runs(
    write, tiny_source, tmp_path, text, named
):
    with pytest.raises(PlainsightError, match=named):
        sweep(str(write(text)), out=tmp_path / "out", data=str(tiny_source))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("studies/*.yaml")), ids=lambda path: path.stem)
def test_a_dry_run_lists_each_shipped_study_without_its_data(path, tmp_path, capsys):
    sweep(str(path), out=tmp_path / "out", dry_run=True)
    listing = capsys.readouterr().out
    assert "  clean-" in listing and "  marked-" in listing
    assert not (tmp_path / "out").exists()
