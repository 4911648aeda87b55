"""Help that lists a command's options under headings, and ends with an example."""

from collections import defaultdict

import click

_HEADINGS = {
    "Which tables": "warehouse catalogs schemas include exclude environments secret_columns",
    "From dbt or Dataform": "dbt dataform resources tags folders exposures packages",
    "Views": "base templates view_name sql_table_name timeframes time_suffixes new_columns",
    "Explores": "all_explores explores join_depth datagroup data_tests",
    "Deleting": "prune allow_mass_deletion allow_fewer_inputs",
    "The pull request": "repo branch target_branch forge api_url title labels reviewers commit_author commit_message",
    "Merging and deploying": "auto_merge merge_removals submodules merge_method deploy_url production_branch",
    "Asking Looker": "looker_url looker_validate looker_project",
}
_HEADING_OF = {name: heading for heading, names in _HEADINGS.items() for name in names.split()}
_FEW = 10  # options, which need no headings


class WithExample(click.Command):
    """Its epilog is the example."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write("".join(f"  {line}\n" for line in (self.epilog or "").splitlines()))


class Subcommand(WithExample):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = defaultdict(list, {"Options": []})
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                groups[_HEADING_OF.get(option.name or "", "Options") if len(self.params) > _FEW else "Options"].append(
                    row
                )
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


class Commands(WithExample, click.Group):
    command_class = Subcommand
