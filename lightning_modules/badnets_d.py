"""BadNets (Gu et al., 2019) with dirty labels."""

from plainsight.lightning_modules.badnets_c import BadNetsCleanLabel


class BadNetsDirtyLabel(BadNetsCleanLabel):
    """A white 3×3 square on images of the other classes, which are relabelled as the target."""

    name = "badnets-d"
    relabels = True
