"""The documented install, `pip install -c constraints.txt '.[EXTRA]'`, can be resolved."""

import itertools
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = {
    canonicalize_name(name): version
    for name, pinned, version in (line.partition("==") for line in (ROOT / "constraints.txt").read_text().splitlines())
    if pinned
}


def test_every_pin_lies_in_its_range():
    for text in itertools.chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        requirement = Requirement(text)
        assert requirement.name == "switchfl" or PINS[canonicalize_name(requirement.name)] in requirement.specifier


def test_users_get_the_torch_that_torchrls_extension_was_built_for():
    assert (PINS["torchrl"], PINS["torch"], PINS["torchvision"]) == ("0.11.1", "2.10.0", "0.25.0")
    (torch,) = (each for each in map(Requirement, PROJECT["optional-dependencies"]["torch"]) if each.name == "torch")
    assert list(torch.specifier.filter(["2.9.1", "2.10.0", "2.11.0"])) == ["2.10.0"]
