import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from plainsight.errors import PlainsightError
from plainsight.photos.batch import Job, mark_files
from tests.photos.making import pattern, saved, scene

# Dies as the fourth file is being written.
KILLED_RUN = """
import itertools, os, pathlib, signal, sys
from plainsight.photos.batch import mark_files
from tests.photos.test_batch import jobs_in
written = itertools.count()
os.fsync = lambda _: next(written) == 3 and os.kill(os.getpid(), signal.SIGKILL)
mark_files(jobs_in(pathlib.Path(sys.argv[1])))
"""


def jobs_in(folder, out="out"):
    sources = sorted(folder.glob("*.jpg"))
    return [Job(path, folder / out / path.name, pattern(i)) for i, path in enumerate(sources)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    for seed in range(12):
        saved(tmp_path / f"{seed:02}.jpg", scene(seed))
    return tmp_path


def test_a_killed_run_is_finished_as_if_it_had_never_stopped(folder):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_RUN, folder], cwd=Path(__file__).parents[2]
    )
    assert killed.returncode == -signal.SIGKILL
    assert list((folder / "out").glob(".*.partial"))
    whole = {path: path.stat().st_ino for path in (folder / "out").glob("*.jpg")}

    marked, refused = mark_files(jobs_in(folder))
    assert not refused
    assert {each.destination for each in marked if each.kept} == set(whole)
    assert {path: path.stat().st_ino for path in whole} == whole
    mark_files(jobs_in(folder, "at once"))
    assert contents(folder / "out") == contents(folder / "at once")


def test_one_bad_file_is_named_and_the_rest_go_on(folder):
    (folder / "05.jpg").write_text("text")
    marked, refused = mark_files(jobs_in(folder))
    assert [refusal.path.name for refusal in refused] == ["05.jpg"]
    assert len(marked) == len(contents(folder / "out")) == 11


def test_nothing_else_is_overwritten_or_taken_for_marked(folder):
    ours, other_key, unmarked, original = jobs_in(folder)[:4]
    mark_files([ours, other_key._replace(pattern=pattern(20))])
    shutil.copy(unmarked.source, unmarked.destination)
    original.destination.symlink_to(original.source)
    (folder / "out/.download.partial").touch()
    before = contents(folder / "out")

    marked, refused = mark_files([ours, other_key, unmarked, original])
    assert [each.source for each in marked] == [ours.source]
    assert ["already exists" in refusal.reason for refusal in refused] == [True, True, False]
    assert "overwritten" in refused[2].reason
    assert contents(folder / "out") == before


def test_a_mark_too_faint_to_measure_is_kept_too(folder):
    jobs = [job._replace(pattern=0.4 * job.pattern) for job in jobs_in(folder)[:1]]
    mark_files(jobs, strength=1)
    [marked], _ = mark_files(jobs, strength=1)
    assert marked.kept


def test_two_images_for_one_destination_stop_the_run(folder):
    first, second = jobs_in(folder)[:2]
    with pytest.raises(PlainsightError, match="2 images would be written"):
        mark_files([first, second._replace(destination=first.destination)])
