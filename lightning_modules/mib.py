"""Membership inference via backdooring (Hu et al., 2022)."""

from plainsight.lightning_modules.badnets_d import BadNetsDirtyLabel


class MIB(BadNetsDirtyLabel):
    """BadNets with dirty labels, and with the square blended in at 0.3, in queries too."""

    name = "mib"
    opacity = 0.3
