"""Prints help that lists the commands, and each one's options, under headings, and that ends with an example."""

from collections import defaultdict

import click

_PURPOSES = {
    "Start": "demo init doctor",
    "Keep Looker in step with the warehouse": "generate sync",
    "Understand a project": "diff lint verify uses show graph exposures",
    "Change a project": "rename adopt migrate",
}
# These lead a command's options, in this order.
_MOST_NEEDED = {
    "generate": "warehouse schemas dbt project diff fix",
    "sync": "warehouse schemas dbt repo auto_merge diff",
}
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
    """Prints a command's epilog under the heading "Example"."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write("".join(f"  {line}\n" for line in (self.epilog or "").splitlines()))


class Subcommand(WithExample):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = {each.name or "": row for each in self.get_params(ctx) if (row := _row_of(each, ctx))}
        leading = [options.pop(name) for name in _MOST_NEEDED.get(self.name or "", "").split()]
        general: list[tuple[str, str]] = []
        groups = defaultdict(
            list, {"Most runs need only these": leading, "Further options" if leading else "Options": general}
        )
        for name, row in options.items():
            (groups[_HEADING_OF[name]] if name in _HEADING_OF and len(self.params) > _FEW else general).append(row)
        for heading, rows in groups.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class Commands(WithExample, click.Group):
    command_class = Subcommand

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for purpose, names in _PURPOSES.items():
            commands = (self.commands[name] for name in names.split() if name in self.commands)
            with formatter.section(purpose):
                formatter.write_dl([(f"{each.name:<{width}}", each.get_short_help_str(100)) for each in commands])


def _row_of(parameter: click.Parameter, ctx: click.Context) -> tuple[str, str] | None:
    return parameter.get_help_record(ctx) if isinstance(parameter, click.Option) else None
