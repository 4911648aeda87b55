from collections.abc import Mapping, Sequence
from email.utils import parseaddr
from pathlib import Path

from lookgen.analysis.lineage.state import State
from lookgen.analysis.silence import unknown_codes
from lookgen.artifacts.dbt import target_folder
from lookgen.commands.running import public
from lookgen.errors import SettingsError
from lookgen.exposing.content import LookerContent
from lookgen.exposing.document import as_document, with_fit_names
from lookgen.exposing.models import DbtModels
from lookgen.findings import Finding
from lookgen.looker.instance import Looker
from lookgen.project.links import unread_folders
from lookgen.project.local import resolve_folder, seen_from_here
from lookgen.result import Outcome
from lookgen.result.kinds import ExposuresResult
from lookgen.settings import values
from lookgen.settings.layers import local_settings
from lookgen.warehouse.dialects import dialect_named


@public
def exposures(
    *,
    dbt: str | Path | None = None,
    owner: str = "Looker",
    dialect: str | None = None,
    environments: Mapping[str, str] | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    config: str | Path | None = None,
    project: str | Path | None = None,
    looker_url: str | None = None,
    looker_client_id: str | None = None,
    looker_client_secret: str | None = None,
) -> ExposuresResult:
    """Lists each explore and dashboard, with the dbt models that it reads. The result's summary is YAML for dbt.

    `owner` is a name, or `Name <address>`, for what has no owner in Looker.
    """
    settings = local_settings(
        config,
        project=project,
        dbt=dbt,
        dialect=dialect,
        environments=environments,
        ignore=ignore,
        looker_url=looker_url,
        looker_client_id=looker_client_id,
        looker_client_secret=looker_client_secret,
    )
    if not settings.dbt:
        raise SettingsError("exposures needs dbt's manifest.", advice="Set --dbt to the dbt project's target folder.")
    root, syntax = Path(settings.project), dialect_named(settings.dialect).sql if settings.dialect else None
    resolved, findings = resolve_folder(root)
    models = DbtModels(target_folder(settings.dbt), resolved, settings.environments)
    with Looker(settings) as looker:
        content = LookerContent(State(resolved, syntax), models, looker, _owner(values.trimmed(owner, "owner")))
        found = [*content.explores(), *content.lookml_dashboards()]
        if settings.looker_url and (settings.looker_client_id or settings.looker_client_secret):
            found += content.saved_dashboards()
        elif settings.looker_url:
            fix = "Set LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET."
            findings.append(Finding("exposure-incomplete", "Looker was not asked for its saved dashboards", fix))
    findings += (*resolved.sources.faults_so_far(), *content.findings, *models.findings())
    findings += (Finding("lookml-unread", each.problem, each.fix, each.path) for each in unread_folders(root))
    findings += unknown_codes(settings.ignore)
    findings = seen_from_here((each for each in findings if each.code not in settings.ignore), root)
    found = with_fit_names(found)
    return ExposuresResult(Outcome.PASSED, as_document(found), findings=findings, exposures=found)


def _owner(given: str) -> dict[str, str]:
    name, address = parseaddr(given) if "@" in given else (given, "")
    return {key: value for key, value in (("name", name), ("email", address)) if value} or {"name": given}
