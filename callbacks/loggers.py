"""A local CSV file always, and W&B: online for a user who is logged in, and never a prompt."""

import netrc
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only


def default_loggers(folder: Path) -> list[Logger]:
    """W&B's own variables apply. With WANDB_MODE=disabled it is not even imported."""
    loggers: list[Logger] = [CSVLogger(folder, name="logs")]
    if os.environ.get("WANDB_MODE") != "disabled":
        os.environ.setdefault("WANDB_SILENT", "true")
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        folder.mkdir(parents=True, exist_ok=True)
        settings: dict[str, Any] = {
            "name": os.environ.get("WANDB_NAME", folder.resolve().name),
            "project": os.environ.get("WANDB_PROJECT", "plainsight"),
            "dir": str(folder),
            "mode": None if is_logged_in() else "offline",
        }
        loggers.append(WandbLogger(experiment=_start_wandb(settings), **settings))
    return loggers


@rank_zero_only
def _start_wandb(settings: dict[str, Any]) -> Any:
    import wandb

    try:
        return wandb.init(**settings)
    except wandb.Error as error:  # A cluster's node may have the login but no network.
        print(f"W&B goes on offline: {error}", file=sys.stderr)
        settings["mode"] = "offline"
        return wandb.init(**settings)


def is_logged_in() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    try:
        return host in netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return False


def finish_wandb(*, failed: bool) -> None:
    """Lightning leaves the run open, and a child process ends without running exit hooks."""
    if (wandb := sys.modules.get("wandb")) and wandb.run:
        wandb.finish(exit_code=int(failed))
