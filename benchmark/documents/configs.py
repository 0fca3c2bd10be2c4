"""Where the shipped Hydra configs lie."""

from importlib.resources import files
from pathlib import Path

CONF_MODULE = "switchfl_conf"
CONF_FOLDER = Path(str(files(CONF_MODULE)))


def configs_in(group_folder: Path) -> dict[str, Path]:
    """The file of each option of a config group, by its name."""
    return {path.stem: path for path in sorted(group_folder.glob("*.yaml"))}
