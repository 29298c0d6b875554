"""`domtok`: parses arguments, calls the library, prints. Each command imports what it needs, to start quickly."""

import json
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import Console
from rich.text import Text

from ..errors import printable
from ..registry import adapters_by_name, load

app = typer.Typer(add_completion=False, help="Tokenizers for DNA, SMILES, arithmetic, ARC grids and proteins.")

Tokenizer = Annotated[str, typer.Argument(help="A preset, a class name, a folder, a tokenizer.json or a hub id.")]
Inputs = Annotated[list[str], typer.Argument(help="Files, folders, globs or URIs; - reads standard input.")]
Column = Annotated[str | None, typer.Option(help="The column of a table that holds the values: a name, or a number.")]
Structure = Annotated[str | None, typer.Option(help="DPLM2's FASTA file of structure codes.")]


@app.command("list")
def list_presets() -> None:
    """List the presets and their classes."""
    for name, adapter in adapters_by_name().items():
        for preset in adapter.presets or ["(checkpoints)"]:
            print(f"{preset:<18} {name:<20} {adapter.domain}")


@app.command()
def show(
    tokenizer: Tokenizer,
    text_or_file: str,
    records: Annotated[int, typer.Option(min=1, help="How many records of a file to show.")] = 3,
    column: Column = None,
    structure: Structure = None,
) -> None:
    """Show tokens with their ids, and a grid as a picture."""
    from .show import draw

    loaded, console = load(tokenizer), Console()
    rows: Any = [{"text": text_or_file}]
    if text_or_file == "-" or os.path.exists(text_or_file):
        from ..corpus import read_records

        rows = islice(read_records(loaded, text_or_file, column=column, structure=structure), records)
    elif re.search(r"\.(fa|fasta|fq|fastq|smi|csv|tsv|txt|jsonl?|parquet|gz)$", text_or_file):
        raise FileNotFoundError(f"{text_or_file}: no such file")
    elif loaded.file_format == "json" and text_or_file.startswith("["):
        rows = [{"text": loaded.render(json.loads(text_or_file))}]
    for row in rows:
        for side in ("text", "text_target"):
            if row.get(side) is not None:
                heading = [Text(printable(row["id"]) + " output" * (side != "text"), "bold")] if "id" in row else []
                console.print(*heading, *draw(loaded, row[side], console.width), sep="\n")


@app.command()
def encode(
    tokenizer: Tokenizer,
    inputs: Inputs,
    out: Annotated[str | None, typer.Option("--out", "-o", help="A folder for shards. Without it, JSON Lines.")] = None,
    format: Annotated[Literal["parquet", "megatron", "bin"] | None, typer.Option(help="Default: parquet.")] = None,
    column: Column = None,
    structure: Structure = None,
    window: Annotated[int | None, typer.Option(help="Cut records into rows of this many tokens.")] = None,
    stride: Annotated[int | None, typer.Option(help="Tokens from one window to the next. Default: --window.")] = None,
    on_unknown: Annotated[Literal["error", "keep", "skip"], typer.Option(help="For a foreign symbol.")] = "error",
    shard_size: Annotated[int | None, typer.Option(help="About this many tokens a shard. Default: 2**26.")] = None,
    workers: Annotated[int | None, typer.Option(help="Default: all cores.")] = None,
    ray: Annotated[str | None, typer.Option(help="The address of a Ray cluster, or 'local'.")] = None,
) -> None:
    """Encode files, to standard output or to shards. Run it again to resume."""
    from ..corpus import encode_corpus, write_encoded

    reading: dict[str, Any] = {"column": column, "structure": structure, "window": window, "stride": stride}
    sharding: dict[str, Any] = {"format": format, "shard_size": shard_size, "workers": workers, "ray": ray}
    sharding = {name: value for name, value in sharding.items() if value is not None}
    loaded, counts = load(tokenizer), Counter[str]()
    if out is not None:
        with _progress() as progress:
            manifest = encode_corpus(
                loaded, inputs, out, on_unknown=on_unknown, progress=progress, **reading, **sharding
            )
        counts.update(manifest["counts"])
        print(f"{counts['records']:,} records, {counts['tokens']:,} tokens, {len(manifest['shards'])} shards in {out}")
    elif sharding.keys() - {"workers"}:
        raise ValueError("--format, --shard-size and --ray are for shards; give their folder with -o")
    else:
        with nullcontext() if sys.stdout.isatty() else _progress() as progress:
            write_encoded(
                loaded, inputs, sys.stdout, on_unknown=on_unknown, counts=counts, progress=progress, **reading
            )
    _report_unknowns(counts)


@app.command()
def decode(
    tokenizer: Tokenizer,
    source: Annotated[str, typer.Argument(help="A folder of shards, or JSON Lines; - reads standard input.")],
    structure: Annotated[Path | None, typer.Option(help="A new FASTA file for DPLM2's structure codes.")] = None,
) -> None:
    """Turn ids back into FASTA, lines or ARC JSON."""
    from ..corpus import write_decoded

    loaded = load(tokenizer)
    with structure.open("x", encoding="utf-8") if structure else nullcontext() as structure_file:
        write_decoded(loaded, source, sys.stdout, structure_file)


@app.command()
def audit(
    tokenizer: Tokenizer,
    inputs: Inputs,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a self-contained page.")] = None,
    max_length: Annotated[int | None, typer.Option(help="Report what truncation to this length would cut.")] = None,
    column: Column = None,
    structure: Structure = None,
) -> None:
    """Report what a tokenizer would do to your data."""
    from .. import corpus
    from ..corpus.report import to_html, to_terminal

    with _progress() as progress:
        options: dict[str, Any] = {"column": column, "structure": structure, "max_length": max_length}
        report = corpus.audit(load(tokenizer), inputs, progress=progress, **options)
    if as_json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        Console().print(to_terminal(report))
    if html:
        html.write_text(to_html(report), encoding="utf-8")


@app.command()
def check(
    source: Annotated[str, typer.Argument(help="A folder or a hub id.")],
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit on the hub.")] = None,
    subfolder: str | None = None,
) -> None:
    """Say whether a tokenizer is safe to train with or to publish. Exits with 1 if not."""
    from ..check import check as find_problems

    options = {name: value for name, value in {"revision": revision, "subfolder": subfolder}.items() if value}
    findings = find_problems(source, **options)
    for finding in findings:
        print(f"problem: {printable(finding.problem)}\n    fix: {printable(finding.fix)}")
    if findings:
        raise ValueError(f"{source} is not safe to train with or to publish: {len(findings)} found")
    print(f"{source}: no problems found")


@app.command()
def extend(
    tokenizer: Tokenizer,
    inputs: Inputs,
    add: Annotated[int, typer.Option(help="How many tokens to learn.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A new folder for the tokenizer.")],
    column: Column = None,
    structure: Structure = None,
    seed: Annotated[int, typer.Option(help="For the sample of a large corpus.")] = 0,
) -> None:
    """Learn more tokens from a corpus, and append them to a vocabulary."""
    from .. import corpus

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise FileExistsError(f"{out} already exists; choose a new or empty folder")
    with _progress() as progress:
        result = corpus.extend(
            load(tokenizer), inputs, add, column=column, structure=structure, seed=seed, progress=progress
        )
    result.tokenizer.save_pretrained(out)
    shortfall = f" of {add:,} (the corpus repeats no more)" if len(result.tokens) < add else ""
    print(f"added {len(result.tokens):,}{shortfall} tokens, for {len(result.tokenizer):,} in {out}")
    print(
        f"tokens per record: {result.tokens_per_record_before:,.1f} before, {result.tokens_per_record_after:,.1f} after"
    )


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

    columns = (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda count, total: bar.update(task, advance=count, total=total)


def _report_unknowns(counts: Mapping[str, int]) -> None:
    if counts["unknown_symbols"]:
        fate = "skipped" if counts["skipped_records"] else "kept"
        symbols, records = counts["unknown_symbols"], counts["records_with_unknowns"]
        print(f"domtok: {fate} {records:,} records with {symbols:,} foreign symbols", file=sys.stderr)


def main() -> None:
    import huggingface_hub.utils
    import transformers

    transformers.logging.set_verbosity_error()
    huggingface_hub.utils.logging.set_verbosity_error()
    huggingface_hub.utils.disable_progress_bars()
    warnings.simplefilter("ignore")
    try:
        status = app(sys.argv[1:] or ["--help"], standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        print(f"domtok: {printable(' '.join(message.splitlines())) or type(error).__name__}", file=sys.stderr)
        status = getattr(error, "exit_code", 1)
    sys.exit(status)
