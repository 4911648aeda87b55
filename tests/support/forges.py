import pytest

from tests.support.azure import AzureStandIn
from tests.support.github import GitHubStandIn
from tests.support.gitlab import GitLabStandIn

FORGES = {each.name: each for each in (AzureStandIn, GitHubStandIn, GitLabStandIn)}


def only_on(*names):
    return pytest.mark.parametrize("service", names, indirect=True)
