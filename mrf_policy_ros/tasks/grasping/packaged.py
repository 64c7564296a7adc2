"""The packaged bags."""

from pathlib import Path

DATA = Path(__file__).parent / "data"


def demonstration_bags(folder: Path = DATA) -> list[Path]:
    """Those of a scripted teacher's demonstrations."""
    return sorted(metadata.parent for metadata in folder.glob("*/metadata.yaml"))
