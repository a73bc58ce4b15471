"""Decide what a tree's index can take from segments that exist, and which of them to rewrite."""

from collections import defaultdict
from collections.abc import Iterable

from covey_agents.index.segment import Segment, Selection, unlabel

_ALWAYS_TRIED = 8
_MOST_TRIED = 200
_FEW_FILES = 8
"""So few are parsed sooner than they are looked for."""
_LEAST_SHARE = 1 / 32
"""Copying anything out of a segment costs as much as parsing this share of it."""
_TIER_RATIO = 8


def reusable(
    labels: set[str], segments: Iterable[tuple[str, Segment]]
) -> tuple[dict[str, Selection], set[str]]:
    """What each segment has of the labelled files, by its name; and the files that none has."""
    missing = set(labels)
    taken: dict[str, Selection] = {}
    for tried, (name, segment) in enumerate(segments):
        enough = len(missing) <= _FEW_FILES and tried >= _ALWAYS_TRIED
        if not missing or enough or tried >= _MOST_TRIED:
            break
        found = {file: own for file, own in enumerate(segment.label_list) if own in missing}
        if len(missing) - len(found) > _FEW_FILES and len(found) < len(segment.files):
            found |= _moved(segment, found, missing.difference(found.values()))
        if found and len(found) >= len(segment.files) * _LEAST_SHARE:
            taken[name] = Selection(segment, list(found), list(found.values()))
            missing.difference_update(found.values())
    return taken, missing


def _moved(segment: Segment, used: dict[int, str], missing: set[str]) -> dict[int, str]:
    """The segment's other files that are wanted, under the same name, in another folder."""
    wanted = defaultdict(list)
    for label in missing:
        wanted[_without_folder(label)].append(label)
    spare = ((file, own) for file, own in enumerate(segment.label_list) if file not in used)
    return {
        file: labels.pop() for file, own in spare if (labels := wanted.get(_without_folder(own)))
    }


def _without_folder(label: str) -> tuple[str, str]:
    blob, path = unlabel(label)
    return blob, path.rpartition("/")[2]


def worth_keeping(selections: dict[str, Selection]) -> list[str]:
    """The segments to use as they are; the rest are merged into one.

    Each is several times the size of all smaller ones, so that an edit rewrites little and a query
    visits few.
    """
    kept = []
    smaller = sum(len(selection.files) for selection in selections.values())
    for name in sorted(selections, key=lambda name: -len(selections[name].files)):
        segment, files, labels = selections[name]
        smaller -= len(files)
        unmoved = labels == [segment.label_list[file] for file in files]
        mostly_live = 2 * len(files) > len(segment.files)
        if not (segment.finished and unmoved and mostly_live) or len(files) < _TIER_RATIO * smaller:
            break
        kept.append(name)
    return kept
