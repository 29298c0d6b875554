"""`domtok`: parses arguments, calls the library, prints. Each command imports what it needs, to start quickly."""

import json
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer
from rich.console import Console
from rich.text import Text

from ..errors import printable
from ..registry import adapters_by_name, load

if TYPE_CHECKING:
    from ..corpus import Manifest
    from ..corpus.encoding.pipeline import EncodeOptions
    from ..corpus.reading import ReadOptions

app = typer.Typer(add_completion=False, help="Tokenizers for DNA, SMILES, arithmetic, ARC grids and proteins.")

Tokenizer = Annotated[str, typer.Argument(help="A preset, a class name, a folder, a tokenizer.json or a hub id.")]
Inputs = Annotated[list[str], typer.Argument(help="Files, folders, globs or URIs; - reads standard input.")]
Column = Annotated[str | None, typer.Option(help="The column of a table that holds the values: a name, or a number.")]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether a table's first row is a header.")]
Structure = Annotated[str | None, typer.Option(help="A FASTA file of second tracks, such as structure codes.")]
Encoding = Annotated[str | None, typer.Option(help="Of text files, such as cp1252 or utf-16. Default: UTF-8.")]
Drop = Annotated[str | None, typer.Option(help="What to remove from an alignment: insertions or gaps.")]


@app.command("list")
def list_presets() -> None:
    """List the presets and their classes."""
    for name, adapter in adapters_by_name().items():
        for preset in adapter.presets or ["(no preset)"]:
            print(f"{preset:<18} {name:<20} {adapter.domain}")


@app.command()
def show(
    tokenizer: Tokenizer,
    text_or_file: str,
    records: Annotated[int, typer.Option(min=1, help="How many records of a file to show.")] = 3,
    column: Column = None,
    header: Header = None,
    structure: Structure = None,
    encoding: Encoding = None,
    drop: Drop = None,
) -> None:
    """Show tokens with their ids, and a picture if the domain has one."""
    from ..check import describe_engine
    from .show import describe

    loaded, console = load(tokenizer), Console()
    rows: Iterable[object] = [text_or_file]
    if text_or_file == "-" or "://" in text_or_file or os.path.exists(text_or_file):
        from ..corpus import read_records

        reading = _reading(column, header, structure, encoding, drop)
        rows = islice(read_records(loaded, text_or_file, on_unknown="keep", **reading), records)
    elif re.search(r"\.(fa|fasta|fq|fastq|smi|sdf|csv|tsv|txt|jsonl?|parquet|gz)$", text_or_file):
        raise FileNotFoundError(f"{text_or_file}: no such file")
    for row in rows:
        console.print(*describe(loaded, loaded.read_row(row), console.width), sep="\n")
    console.print(Text(printable(f"{loaded.name_or_path} {describe_engine(loaded)}"), "dim"))


@app.command()
def encode(
    tokenizer: Tokenizer,
    inputs: Inputs,
    out: Annotated[str | None, typer.Option("--out", "-o", help="A folder for shards. Without it, JSON Lines.")] = None,
    format: Annotated[Literal["parquet", "megatron", "bin"] | None, typer.Option(help="Default: parquet.")] = None,
    column: Column = None,
    header: Header = None,
    structure: Structure = None,
    encoding: Encoding = None,
    drop: Drop = None,
    window: Annotated[int | None, typer.Option(help="Cut records into rows of this many tokens.")] = None,
    stride: Annotated[int | None, typer.Option(help="Tokens from one window to the next. Default: --window.")] = None,
    on_unknown: Annotated[Literal["error", "keep", "skip"], typer.Option(help="For a foreign symbol.")] = "error",
    regions: Annotated[
        str | None, typer.Option(help="A BED file: encode only these stretches of a FASTA file.")
    ] = None,
    holdout: Annotated[
        list[str] | None,
        typer.Option(help="For validation: records, as in chr21,chr22, or a share, as in 0.1. For test: test=..."),
    ] = None,
    seed: Annotated[int, typer.Option(help="For the share of --holdout.")] = 0,
    max_ambiguous: Annotated[float | None, typer.Option(help="Drop the windows with a greater share of N.")] = None,
    soft_masked: Annotated[float | None, typer.Option(help="Add loss weights, with this for lower case.")] = None,
    shard_size: Annotated[int | None, typer.Option(help="About this many tokens a shard. Default: 2**26.")] = None,
    workers: Annotated[int | None, typer.Option(help="Default: all cores.")] = None,
    ray: Annotated[str | None, typer.Option(help="The address of a Ray cluster, or 'local'.")] = None,
) -> None:
    """Encode files, to standard output or to shards. Run it again to resume."""
    from .. import corpus
    from ..corpus.shards.job import SHARD_SIZE

    if out is None and (format, shard_size, ray) != (None, None, None):
        raise ValueError("--format, --shard-size and --ray are for shards; give their folder with -o")
    loaded, counts = load(tokenizer), Counter[str]()
    options: EncodeOptions = {
        **_reading(column, header, structure, encoding, drop),
        "regions": regions,
        "window": window,
        "stride": stride,
        "on_unknown": on_unknown,
        "holdout": holdout,
        "seed": seed,
        "max_ambiguous": max_ambiguous,
        "soft_masked": soft_masked,
    }
    if out is None:
        with nullcontext() if sys.stdout.isatty() else _progress() as progress:
            corpus.write_encoded(loaded, inputs, sys.stdout, counts=counts, progress=progress, **options)
    else:
        size = SHARD_SIZE if shard_size is None else shard_size
        with _progress() as progress:
            manifest = corpus.encode_corpus(
                loaded,
                inputs,
                out,
                format=format or "parquet",
                shard_size=size,
                workers=workers,
                ray=ray,
                progress=progress,
                **options,
            )
        counts.update(cast(Mapping[str, int], manifest["counts"]))
        _report_shards(manifest, out)
    _report_unknowns(counts)


@app.command()
def decode(
    tokenizer: Tokenizer,
    source: Annotated[str, typer.Argument(help="A folder of shards, or JSON Lines; - reads standard input.")],
    structure: Annotated[Path | None, typer.Option(help="A new FASTA file for the second tracks.")] = None,
    split: Annotated[str | None, typer.Option(help="Only this one: train, validation or test.")] = None,
) -> None:
    """Turn ids back into a file of the domain."""
    from ..corpus import write_decoded

    loaded = load(tokenizer)
    with structure.open("x", encoding="utf-8") if structure else nullcontext() as structure_file:
        write_decoded(loaded, source, sys.stdout, structure_file, split=split)


@app.command()
def audit(
    tokenizer: Tokenizer,
    inputs: Inputs,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    html: Annotated[Path | None, typer.Option(help="Also write a self-contained page.")] = None,
    max_length: Annotated[int | None, typer.Option(help="Report what truncation to this length would cut.")] = None,
    column: Column = None,
    header: Header = None,
    structure: Structure = None,
    encoding: Encoding = None,
    drop: Drop = None,
) -> None:
    """Report what a tokenizer would do to your data."""
    from .. import corpus
    from ..corpus.auditing.report import PAGE_START, to_html, to_terminal

    if html and html.is_file():
        with html.open("rb") as old:
            if old.read(len(PAGE_START)) not in (b"", PAGE_START.encode()):
                raise FileExistsError(f"--html would overwrite {html}, which is no earlier report; choose another name")
    reading = _reading(column, header, structure, encoding, drop)
    with _progress() as progress:
        report = corpus.audit(load(tokenizer), inputs, max_length=max_length, progress=progress, **reading)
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
    from ..check import describe_engine

    options = {name: value for name, value in {"revision": revision, "subfolder": subfolder}.items() if value}
    findings = find_problems(source, **options)
    print(printable(f"{source} {describe_engine(load(source, **options))}"))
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
    header: Header = None,
    structure: Structure = None,
    encoding: Encoding = None,
    drop: Drop = None,
    seed: Annotated[int, typer.Option(help="For the sample of a large corpus.")] = 0,
) -> None:
    """Learn more tokens from a corpus, and append them to a vocabulary."""
    from .. import corpus

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise FileExistsError(f"{out} already exists; choose a new or empty folder")
    reading = _reading(column, header, structure, encoding, drop)
    with _progress() as progress:
        result = corpus.extend(load(tokenizer), inputs, add, seed=seed, progress=progress, **reading)
    result.tokenizer.save_pretrained(out)
    shortfall = f" of {add:,} (the corpus repeats no more)" if len(result.tokens) < add else ""
    print(f"added {len(result.tokens):,}{shortfall} tokens, for {len(result.tokenizer):,} in {out}")
    print(
        f"tokens per record: {result.tokens_per_record_before:,.1f} before, {result.tokens_per_record_after:,.1f} after"
    )


def _reading(
    column: str | None, header: bool | None, structure: str | None, encoding: str | None, drop: str | None
) -> "ReadOptions":
    return {"column": column, "header": header, "structure": structure, "encoding": encoding, "drop": drop}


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


def _report_shards(manifest: "Manifest", out: str) -> None:
    from ..corpus import megatron_arguments
    from ..corpus.storage.location import Location

    counts, shards, rows = manifest["counts"], manifest["shards"], Counter[str]()
    print(
        f"{counts['records']:,} records, {counts['tokens']:,} tokens, {len(shards)} shards in {Location.of(out).name}"
    )
    for shard in shards:
        rows[shard["split"]] += shard["rows"]
    if list(rows) != ["train"]:
        print("rows by split:", ", ".join(f"{split} {count:,}" for split, count in rows.items()))
    if manifest["options"]["format"] == "megatron":
        print("for Megatron:", megatron_arguments(manifest, out))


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
