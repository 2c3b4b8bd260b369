"""An owner's whole job. Each function is also the command of its name."""

from plainsight.owner.auditing import audit
from plainsight.owner.checking import check
from plainsight.owner.forecasting import forecast
from plainsight.owner.marking import mark
from plainsight.owner.verifying import verify

__all__ = ["audit", "check", "forecast", "mark", "verify"]
