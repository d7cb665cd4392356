"""Tells the webhook that a run could not learn which nodes there are."""

from pathlib import Path

from provisioner.report import webhook
from provisioner.report.text import bounded


def tell_failure(url: str, title: str, cause: str, marker: Path) -> None:
    """Post once for each outage. The empty file `marker` exists while one has been told."""
    if not marker.exists():
        webhook.post(url, bounded(f"{title}\nNo node was checked: {cause}"))
        marker.touch(0o600)


def tell_recovery(url: str, title: str, marker: Path) -> None:
    if marker.exists():
        webhook.post(url, bounded(f"{title}\nThe inventory can be read again."))
        marker.unlink()
