"""Which of the suspect's labels stand for one of the owner's."""

from collections import Counter
from collections.abc import Sequence


def learn_labels(label: str, on_own: Sequence[str], on_others: Sequence[str]) -> list[str]:
    """From the labels that the suspect gave to unmarked images of the class and of other things.

    A label of the same name is taken at its word. Otherwise several may together be the class,
    as the breeds are "dog". None are, if the suspect does not tell the class from other things.
    """
    own, others = Counter(on_own), Counter(on_others)
    if named := sorted(given for given in own if _plain(given) == _plain(label)):
        return named
    lead = {given: own[given] / len(on_own) - others[given] / len(on_others) for given in own}
    telling = [given for given in own if lead[given] > others[given] / len(on_others)]
    most = max((own[given] for given in telling), default=0)
    chosen = sorted(given for given in telling if 3 * own[given] >= most)
    return chosen if sum(lead[given] for given in chosen) >= 0.25 else []


def _plain(label: str) -> str:
    return label.replace("_", " ").strip().casefold()
