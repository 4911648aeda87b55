from zlib import crc32

import pytest

from tests.support.azure import AzureStandIn
from tests.support.github import GitHubStandIn
from tests.support.gitlab import GitLabStandIn

FORGES = {each.name: each for each in (AzureStandIn, GitHubStandIn, GitLabStandIn)}


def only_on(*names):
    return pytest.mark.parametrize("service", names, indirect=True)


def on_any_one(test):
    """For behaviour that does not depend on the service. Such tests are spread over the three."""
    return only_on(sorted(FORGES)[crc32(test.__name__.encode()) % len(FORGES)])(test)


def first_is_quick(first, *others):
    """For a parameter of a test that takes many syncs. `make test` tries one value, and the slow tests the rest."""
    return [first, *(pytest.param(each, marks=pytest.mark.engines) for each in others)]
