"""An audit for people: in the terminal, or as one HTML page that needs nothing else."""

from dataclasses import dataclass
from html import escape

from rich.console import Group
from rich.table import Table
from rich.text import Text

from ...errors import printable
from .figures import Audit

SHOWN_SYMBOLS, SHOWN_UNUSED, BAR_WIDTH = 40, 60, 40

BAR = '<svg width="{width}" height="12"><rect width="{length:.1f}" height="12"/></svg>'
PAGE_START = "<!doctype html>"
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }}
body {{ max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }}
h1 {{ font-size: 1.4rem; overflow-wrap: anywhere; }}
h2 {{ font-size: 1.1rem; margin: 2rem 0 .5rem; }}
table {{ border-collapse: collapse; }}
th, td {{ padding: .15rem 1.2rem .15rem 0; text-align: left; vertical-align: top; }}
th {{ border-bottom: 1px solid #8886; }}
td {{ font: 13px/1.6 ui-monospace, monospace; overflow-wrap: break-word; max-width: 36rem; }}
rect {{ fill: #3a7bd5; }}
.verdict {{ padding: .6rem 1rem; border-left: 4px solid {colour}; background: {colour}22; }}
</style>
<h1>{title}</h1>
<p class="verdict">{verdict}</p>
{sections}
</html>
"""


@dataclass
class Section:
    """With `bars`, a plot of these numbers stands beside the second column."""

    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    bars: list[int] | None = None

    def shares(self) -> list[float]:
        return [count / (max(self.bars) or 1) for count in self.bars] if self.bars else [0] * len(self.rows)


def to_terminal(audit: Audit) -> Group:
    parts: list[Text | Table] = [Text(_verdict(audit), "bold red" if _loses(audit) else "bold green")]
    for section in _sections(audit):
        table = Table(box=None, show_header=any(section.headings), header_style="dim")
        for heading in _with_plot(section, section.headings, ""):
            table.add_column(heading, overflow="fold")
        width = BAR_WIDTH if len(section.headings) == 2 else BAR_WIDTH // 4
        for row, share in zip(section.rows, section.shares(), strict=True):
            table.add_row(*map(Text, _with_plot(section, row, "█" * round(share * width) or "▏" * (share > 0))))
        parts += [Text(f"\n{section.title}", "bold"), table]
    return Group(*parts)


def to_html(audit: Audit) -> str:
    sections = []
    for section in _sections(audit):
        width = 480 if len(section.headings) == 2 else 160
        lines = ["".join(f"<th>{escape(heading)}" for heading in _with_plot(section, section.headings, ""))]
        for row, share in zip(section.rows, section.shares(), strict=True):
            bar = BAR.format(width=width, length=max(share * width, share > 0))
            lines.append("".join(f"<td>{cell}" for cell in _with_plot(section, tuple(map(escape, row)), bar)))
        shown = lines if any(section.headings) else lines[1:]
        sections.append(f"<h2>{escape(section.title)}</h2>\n<table>\n<tr>" + "\n<tr>".join(shown) + "\n</table>")
    others = f" and {len(audit.inputs) - 1} more" if len(audit.inputs) > 1 else ""
    return PAGE.format(
        title=escape(f"Audit of {audit.tokenizer} on {audit.inputs[0]}{others}"),
        verdict=escape(_verdict(audit)),
        colour="#d33c3c" if _loses(audit) else "#2e9e5b",
        sections="\n".join(sections),
    )


def _with_plot(section: Section, cells: tuple[str, ...], plot: str) -> tuple[str, ...]:
    return (*cells[:2], plot, *cells[2:]) if section.bars else cells


def _loses(audit: Audit) -> bool:
    return bool(audit.round_trip_failures["records"] or audit.records_with_unknowns)


def _verdict(audit: Audit) -> str:
    if failures := audit.round_trip_failures["records"]:
        return f"{failures:,} of {audit.records:,} records would not come back as they were."
    if strays := audit.not_values["records"]:
        return f"{strays:,} of {audit.records:,} records are no values of this domain."
    unknowns = f", though {audit.unknown_tokens:,} tokens are unknown" if audit.unknown_tokens else ""
    return f"All {audit.records:,} records come back as they were{unknowns}."


def _sections(audit: Audit) -> list[Section]:
    collisions, symbols, unused = audit.collisions, audit.unknown_symbols[:SHOWN_SYMBOLS], audit.unused_tokens
    totals = [
        ("records", f"{audit.records:,}"),
        ("tokens", f"{audit.tokens:,}"),
        ("unknown tokens", f"{audit.unknown_tokens:,} in {audit.records_with_unknowns:,} records"),
        ("records that are no values", f"{audit.not_values['records']:,}"),
        ("records that do not round-trip", f"{audit.round_trip_failures['records']:,}"),
        ("distinct records with the same ids", f"{collisions['records']:,} in {collisions['groups']:,} groups"),
        ("length in tokens", ", ".join(f"{name} {value:,}" for name, value in audit.lengths.items())),
    ]
    if cut := audit.truncation:
        totals.append(
            (f"cut by max_length {cut['max_length']:,}", f"{cut['tokens']:,} tokens of {cut['records']:,} records")
        )
    unused_listing = " ".join(unused[:SHOWN_UNUSED]) + " ..." * (len(unused) > SHOWN_UNUSED)
    sections = [
        Section("Totals", ("", ""), list(totals)),
        Section(
            f"Unknown symbols ({len(symbols)} of {len(audit.unknown_symbols)} kinds)",
            ("symbol", "count", "as in", "first place"),
            [(repr(found["symbol"]), f"{found['count']:,}", found["context"], found["first"]) for found in symbols],
            [found["count"] for found in symbols],
        ),
        Section(
            "Examples that are no values",
            ("cause", "place"),
            [(it["cause"], it["place"]) for it in audit.not_values["examples"]],
        ),
        Section(
            "Examples that do not round-trip",
            ("text", "comes back as", "place"),
            [(it["text"], it["decoded"], it["place"]) for it in audit.round_trip_failures["examples"]],
        ),
        Section("Examples with the same ids", ("",), [("  =  ".join(texts),) for texts in collisions["examples"]]),
        Section(
            "Lengths",
            ("tokens", "records"),
            [(f"{it['from']:,}-{it['to']:,}", f"{it['count']:,}") for it in audit.histogram],
            [it["count"] for it in audit.histogram],
        ),
        Section(
            f"Tokens never used ({len(unused):,} of {audit.vocabulary_size:,})",
            ("",),
            [(unused_listing,)] * bool(unused),
        ),
    ]
    only_file = f"{audit.inputs[0]}: " if len(audit.inputs) == 1 else ""
    for section in sections:
        section.rows = [tuple(printable(cell.removeprefix(only_file)) for cell in row) for row in section.rows]
    return [section for section in sections if section.rows]
