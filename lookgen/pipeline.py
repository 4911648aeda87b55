"""From settings to a plan. This is the only module that knows every stage."""

import logging
from pathlib import Path

from lookgen.findings import Finding
from lookgen.lookml.templates import Templates
from lookgen.lookml.view_file import Style
from lookgen.project.files import Project, load_project
from lookgen.project.plan import Plan, make_plan
from lookgen.settings.model import Settings
from lookgen.settings.rules import first_tag_rule
from lookgen.warehouse.connection import connect
from lookgen.warehouse.reader import read

log = logging.getLogger(__name__)


def plan_for(
    root: Path, settings: Settings, findings: list[Finding], *, preview: bool, before: Project | None = None
) -> Plan:
    """`findings` are those made so far. `before` is the project to compare with, if not the one in `root`."""
    # Local faults come first: a warehouse may take minutes to wake.
    templates = Templates(settings.templates)
    log.info("Reading the project")
    project = load_project(root, settings.base)
    log.info("Connecting to the warehouse")
    with connect(settings.warehouse, settings.connect_args) as connection:
        reading = read(connection, settings.selection, first_tag_rule(settings.tables))
    plan = make_plan(project, reading, Style(settings, reading.sql, templates))
    plan.findings += findings
    # People's LookML is parsed only when there is a change to check it against.
    if plan.paths or before:
        from lookgen.analysis.impact import breakage

        plan.findings += breakage(before or project, plan)
    if plan.displaced and (plan.paths or preview):
        from lookgen.analysis.adoption import what_to_keep

        plan.findings += what_to_keep(plan)
    return plan
