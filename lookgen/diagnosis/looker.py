"""Looker's API: the key, the project, and how much of what is saved its user sees."""

from contextlib import ExitStack
from urllib.parse import urlsplit

from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.diagnosis.examination import Examination
from lookgen.looker.api import LookerApi
from lookgen.looker.content import Inventory
from lookgen.looker.instance import check_can_validate
from lookgen.looker.models import LookerModels
from lookgen.plumbing.text import counted, listed
from lookgen.result.items import Health
from lookgen.settings.model import Settings


def examine_looker(exam: Examination, job: Settings, project: ResolvedProject | None) -> None:
    with exam.trying("looker", "Check looker_url and the key, and that this machine can reach it."), ExitStack() as end:
        check_can_validate(job)
        if not job.looker_url:
            fix = "To learn what uses a field, set LOOKERSDK_BASE_URL, LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET."
            exam.add("looker", Health.SKIPPED, "it is not connected", fix)
            return
        api = LookerApi(job.looker_url, job.looker_client_id, job.looker_client_secret)
        end.callback(api.sign_out)
        models, inventory = LookerModels(api), Inventory(api)
        saved = counted(len({query.saved_in for query in inventory.queries if query.saved_in}), "saved item")
        exam.add("looker", Health.OK, f"{urlsplit(job.looker_url).hostname} takes the key, and its user sees {saved}")
        if inventory.doubts:
            fix = (
                "Give its user see_system_activity, see_schedules and access to all content. Until then removals wait."
            )
            exam.add("looker", Health.FAILED, " ".join(inventory.doubts), fix)
        if project and project.models:
            _examine_models(exam, job, sorted(models.projects_of(project)), list(project.models))


def _examine_models(exam: Examination, job: Settings, homes: list[str], own: list[str]) -> None:
    if not homes:
        message = f"it shows this user none of the project's models: {listed(own)}"
        exam.add("looker", Health.FAILED, message, "Add them to the model set of the user's role, or check looker_url.")
    elif job.looker_validate and (job.looker_project not in homes if job.looker_project else homes[1:]):
        message = f"looker_project does not say which to validate, of the models' projects: {listed(homes)}"
        exam.add("looker", Health.FAILED, message, "Set looker_project to one of them.")
    else:
        untried = "; validation is not tried, since it checks out a branch" * job.looker_validate
        exam.add("looker", Health.OK, f"the models are in its project {listed(homes)}{untried}")
