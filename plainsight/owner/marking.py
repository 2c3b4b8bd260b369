"""`mark`: from an owner's folder to a key and the files to publish."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from plainsight.audit.plan import Plan, schedule
from plainsight.errors import PlainsightError
from plainsight.files import file_sha256, write_bytes, write_text
from plainsight.marks.key import Key, Terms, beside
from plainsight.marks.outside import outside_value

if TYPE_CHECKING:
    from plainsight.photos.marking import Marked
    from plainsight.photos.opening import Refusal

# From docs/detection.md: the shares of a training set at which about half of lone owners are found.
STRONG, STRONG_SHARE, FAINT_SHARE = 16, 0.01, 0.03
FEW, FAINTEST = 250, 4


@dataclass(frozen=True)
class Marking:
    key: Path
    commitment: str
    out: Path
    strength: float | None
    marked: "list[Marked]"
    """Empty while the draw waits for a beacon."""
    refused: "list[Refusal]"

    @property
    def outlook(self) -> str:
        """In how large a training set these images can be found, as far as that was measured."""
        count = len(self.marked)
        if self.strength and self.strength < FAINTEST:
            return f"Do not count on an audit: even --strength {FAINTEST} is mostly missed."
        strong = (self.strength or 0) >= STRONG
        size = count / (STRONG_SHARE if strong else FAINT_SHARE)
        text = f"They are found about half of the time in a training set of about {size:,.0f}."
        if count < FEW:
            text += f" Fewer than {FEW} are less sure."
        if not strong:
            text += (
                " So faint a mark is mostly missed if the suspect fine-tunes a pretrained network,"
                f" and --strength {STRONG} is found more often."
            )
        return text

    def __str__(self) -> str:
        lines = [f"Passed over {refusal}" for refusal in self.refused]
        lines.append(f"Keep {self.key} secret, and back it up: no audit is possible without it.")
        lines.append("It holds small copies of unmarked images too, which an audit will disclose.")
        lines.append(f"Its commitment is safe to publish: {self.commitment}")
        if not self.marked:
            lines.append("Nothing is marked yet. Publish the commitment now. Once the beacon has")
            return "\n".join([*lines, "its value, run this command again with --outside VALUE."])
        lines.append(f"Marked {len(self.marked)} images. See {beside(self.key, 'preview.html')}")
        lines.append(f"Publish the files in {self.out}, and never their originals.")
        lines.append(self.outlook)
        return "\n".join(lines)


def mark(
    images: Path,
    *,
    key: Path,
    out: Path,
    label: str | None = None,
    count: int | None = None,
    strength: float | None = None,
    shadow: str | None = None,
    carriers: Path | None = None,
    queries: int = Plan.queries,
    rounds: int = Plan.rounds,
    timestamp: str | None = None,
    beacon: str | None = None,
    outside: str | None = None,
) -> Marking:
    """Mark some of your images before you publish them. Run it again to resume.

    Args:
        images: A folder of your images; without --label, a folder of class folders.
        key: The secret file to write, which an audit needs. It is never overwritten.
        out: The folder for the marked files, which keep their names.
        label: What the images show, as a classifier would call it.
        count: How many to mark. By default 300, or all if there are fewer.
        strength: The most that a pixel changes, in 8-bit levels. By default the mark is as strong
            as 36 dB PSNR allows.
        shadow: A checkpoint from `fit` or a timm model's name, to pick the most telling images.
        carriers: A folder of images of other things, which the audit mixes into its queries.
        queries: The audit's budget, committed to now.
        rounds: How many times the audit compares the candidates, committed to now.
        timestamp: The URL of an RFC 3161 authority that is to date the commitment.
        beacon: Names a public value that nobody knows yet. The draw then waits for it.
        outside: That value, in the second step.
    """
    from plainsight.marks.keyed import make_key
    from plainsight.owner.preparing import read_holdings
    from plainsight.photos.batch import Job, mark_files
    from plainsight.photos.preview import write_preview

    images, key, out, plan = Path(images), Path(key), Path(out), Plan(queries, rounds)
    _require_apart(images, key, out, class_folders=label is None)
    terms = Terms(strength, queries, rounds, beacon)
    refused: list[Refusal] = []
    if key.exists():
        owned = Key.load(key)
        _require_same_job(owned, key, images, label, count, terms)
        print(f"Going on with {key}, its images and its carriers.", file=sys.stderr)
    else:
        if outside is not None:
            raise PlainsightError("--outside is a second step: first commit with --beacon alone")
        if stale := [path for end in ("outside", "tsr") if (path := beside(key, end)).exists()]:
            raise PlainsightError(f"{stale[0]} is left from another key: choose another --key")
        held = read_holdings(images, label, count, strength, shadow, carriers)
        owned, refused = make_key(held.classes, held.count, terms, held.others), held.refused
        schedule(owned.lineup, plan)  # Refuses a budget that is too small.
        if taken := [out / each.name for each in owned.chosen if (out / each.name).exists()]:
            raise PlainsightError(
                f"{taken[0]} exists, and is not of this key: choose another --out"
            )
        owned.save(key)
    _commit(owned, key, timestamp)
    if owned.terms.beacon and not (outside or beside(key, "outside").exists()):
        return Marking(key, owned.commitment, out, strength, [], refused)

    patterns = owned.patterns(owned.draw(outside_value(owned, key, outside, keep=True)))
    names = [each.name for each in owned.chosen]
    jobs = [Job(images / name, out / name, own) for name, own in zip(names, patterns, strict=True)]
    marked, failed = mark_files(jobs, strength)
    if not marked:
        raise PlainsightError(f"no image could be marked: {failed[0]}")
    write_preview(beside(key, "preview.html"), marked, [*failed, *refused])
    return Marking(key, owned.commitment, out, strength, marked, [*failed, *refused])


def _require_apart(images: Path, key: Path, out: Path, *, class_folders: bool) -> None:
    if key.is_dir():
        raise PlainsightError(f"--key names a file, and {key} is a folder")
    if out.exists() and not out.is_dir():
        raise PlainsightError(f"--out names a folder, and {out} is a file")
    if key.resolve().is_relative_to(out.resolve()):
        raise PlainsightError("the key would be published: keep --key outside the --out folder")
    if images.resolve().is_relative_to(out.resolve()):
        raise PlainsightError("the originals would be published: keep them outside --out")
    if class_folders and out.resolve().is_relative_to(images.resolve()):
        raise PlainsightError("--out would become one of the class folders: put it elsewhere")


def _require_same_job(
    owned: Key, key: Path, images: Path, label: str | None, count: int | None, terms: Terms
) -> None:
    advice = "A key is never overwritten: repeat the first command, or choose another --key"
    same = {
        "--label": label is None or [label] == list(owned.lineup.examples),
        "--count": count in (None, len(owned.chosen)),
    } | {f"--{name}": value == getattr(owned.terms, name) for name, value in vars(terms).items()}
    for flag, is_same in same.items():
        if not is_same:
            raise PlainsightError(f"{key} exists, and was made with another {flag}. {advice}")
    for each in owned.chosen:
        # A key may come from someone else's evidence, so its names must not lead elsewhere.
        inside = not Path(each.name).is_absolute() and ".." not in Path(each.name).parts
        path = images / each.name
        if not (inside and path.is_file() and file_sha256(path) == each.sha256):
            raise PlainsightError(f"{key} exists, and {path} is missing or has changed. {advice}")


def _commit(owned: Key, key: Path, authority: str | None) -> None:
    write_text(beside(key, "commitment"), owned.commitment + "\n")
    if authority and not beside(key, "tsr").exists():
        from plainsight.audit.timestamp import request_timestamp

        token = request_timestamp(authority, bytes.fromhex(owned.commitment))
        write_bytes(beside(key, "tsr"), token)
