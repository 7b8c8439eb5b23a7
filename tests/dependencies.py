"""What pyproject.toml asks for."""

import tomllib

from packaging.requirements import Requirement

from tests.support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def declared(*extras):
    """The runtime requirements, with those of these extras and of the extras that they name."""
    project = PYPROJECT["project"]
    found = [Requirement(line) for line in project["dependencies"]]
    for extra in extras:
        for each in map(Requirement, project["optional-dependencies"][extra]):
            found += declared(*each.extras) if each.name == project["name"] else [each]
    return sorted(set(found), key=str)


def applies(requirement, environment=None):
    return requirement.marker is None or requirement.marker.evaluate(environment)
