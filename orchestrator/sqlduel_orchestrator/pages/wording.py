"""The sentences that a page makes up from a selection."""

from sqlduel.selection import Excerpt, Selection, Status


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def sentence(text: str) -> str:
    """A reason or a note, with a capital and a full stop, unless it starts with a name like `max_calls`."""
    first = text.partition(" ")[0].rstrip(",:")
    start = text[:1].upper() if first.isalpha() and first != "sqlduel" else text[:1]
    return start + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def letter(position: int) -> str:
    """A to Z, then AA."""
    before, last = divmod(position, 26)
    return (letter(before - 1) if before else "") + chr(ord("A") + last)


def headline(selection: Selection) -> str:
    votes = [cluster.votes for cluster in selection.clusters]
    if selection.status is Status.FAILED:
        return "No query was picked."
    if selection.status is Status.UNANIMOUS:
        return "The candidates agree."
    if selection.status is Status.UNVERIFIED or len(votes) < 2:
        return "This is a best guess." if selection.status is Status.UNVERIFIED else "The referee agrees with the pick."
    if votes[0] < max(votes):
        return "The majority lost." if 2 * max(votes) > sum(votes) else "The favourite lost."
    return "The referee broke a tie." if votes[0] in votes[1:] else "The referee confirmed the vote."


def discrepancy(result: Excerpt, reference: Excerpt, *, cells_differ: bool) -> str:
    """How a result that is not the reference departs from it."""
    faults = []
    sizes = [(result.count - reference.count, "row")]
    if result.count and reference.count:
        sizes.append((len(result.columns) - len(reference.columns), "column"))
    for surplus, noun in sizes:
        if surplus:
            faults.append(f"{counted(abs(surplus), noun)} {'too many' if surplus > 0 else 'missing'}")
    return ", ".join(faults) or ("different values" if cells_differ else "same values, in another order")
