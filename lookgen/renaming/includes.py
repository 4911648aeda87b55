"""Keeps each `include` pointing at the generated files that it had, when those move."""

import posixpath
import re
from collections.abc import Mapping

from msgspec.structs import replace

from lookgen.analysis.resolve.includes import Includes
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import MANIFESTS, Sources
from lookgen.lookml.editing import Edit, removal
from lookgen.lookml.escape import in_quotes
from lookgen.lookml.tree import Node
from lookgen.renaming.mentions import Mentions, peoples_files


def follow_moved_files(project: ResolvedProject, moved: Mapping[str, str], mentions: Mentions) -> None:
    """`moved` gives each file's new path by its old one. Neither has to exist just now."""
    sources = project.sources
    paths = dict.fromkeys((*sources.files, *moved, *moved.values()), "")
    manifest = {path: sources.files[path] for path in MANIFESTS if path in sources.files}
    includes = Includes(Sources(paths | manifest, {}))
    for path in peoples_files(project) if moved else ():
        nodes = [] if path in sources.plain else [node for node in sources.nodes(path) if node.key == "include"]
        matched = {node: includes.matched_by(node) for node in nodes}
        for node, its in matched.items():
            if not (lost := {old: moved[old] for old in its & moved.keys() if moved[old] not in its}):
                continue
            lacking = set(lost.values()).difference(*matched.values())
            is_idle = its <= moved.keys()
            pattern = _respelled(node.value, *min(lost.items()))
            if is_idle and not lacking and "*" not in node.value:
                mentions.add(node, removal(node))
            elif is_idle and includes.matched_by(replace(node, value=pattern)) >= set(lost.values()):
                written = sources.files[path][node.value_start : node.end - 1]
                edit = Edit(node.value_start, node.end - 1, _respelled(written, *min(lost.items())))
                mentions.add(node, edit)
            elif lacking:
                mentions.add(
                    node, _after(node, "".join(f'\ninclude: "{in_quotes(f"/{new}")}"' for new in sorted(lacking)))
                )


def _respelled(pattern: str, old: str, new: str) -> str:
    """Changes the folder's name and the view's name, where a pattern spells them out."""
    (old_folder, old_file), (new_folder, new_file) = (path.split("/")[-2:] for path in (old, new))
    folder, name = posixpath.split(pattern)
    name = re.sub(rf"\A{re.escape(old_file.partition('.')[0])}(?=[.*])", new_file.partition(".")[0], name)
    return posixpath.join(re.sub(rf"(?<![^/]){re.escape(old_folder)}(?=(/\*+)?\Z)", new_folder, folder), name)


def _after(node: Node, text: str) -> Edit:
    """Adds text at the end of a statement's line, or straight after it if more than a comment follows."""
    rest = re.compile(r"[ \t]*(?:#.*)?$", re.MULTILINE).match(node.source.text, node.end)
    end = rest.end() if rest else node.end
    return Edit(end, end, text)
