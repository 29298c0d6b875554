"""Which format a file is of. Content decides before the suffix, because suffixes are often wrong."""

import re
from typing import NamedTuple

from ...adapters.base import DomainTokenizer
from ...adapters.files import FileFormat
from ...errors import InputError
from ..storage.location import Location
from ..storage.streams import NAME_THE_ENCODING, open_stream
from .fasta import Fasta
from .fastq import Fastq
from .own import OwnFormat
from .source import Reading, Source
from .tables.columns import UnclearTableError
from .tables.delimited import Delimited
from .tables.json_rows import JsonRows
from .tables.parquet import MAGIC, Parquet
from .tables.shape import TABLE_SUFFIXES

HEAD_SIZE = 1 << 18


class Sign(NamedTuple):
    suffixes: tuple[str, ...]
    start: str = "(?!)"


COMMON: dict[type[Source], Sign] = {
    Fastq: Sign((".fastq", ".fq"), r"\s*@"),
    JsonRows: Sign((".json", ".jsonl", ".ndjson"), r'\s*(?:\{\s*"|\[\s*[\[{])'),
    Fasta: Sign((".fasta", ".fa", ".fna", ".faa", ".ffn", ".fas", ".a3m", ".a2m"), r"\s*>(?!>)"),
    Delimited: Sign(TABLE_SUFFIXES),
}
FASTA_BELOW_A_TITLE = re.compile(r"(?:[^>\n]*\n){0,30}[ \t]*>(?![>\d])")
# Read as lines, these would give records that are none.
NOT_READ = {
    "an SDF or mol file": Sign((".sdf", ".mol"), r"(?:.*\n){3}.* V[23]000\s"),
    "a mol2 file": Sign((".mol2",), r"(?:#.*\n|\s)*+@<TRIPOS>"),
    "an RXN or RDF file": Sign((".rxn", ".rdf"), r"\$(?:RXN|RDFILE)"),
    "an XYZ file": Sign((".xyz",)),
    "a PDB file": Sign((".pdb", ".ent", ".pdbqt"), r"(?:HEADER|REMARK|ATOM  |HETATM|CRYST1|MODEL ) +\S"),
    "a CIF file": Sign((".cif", ".mmcif"), r"data_\S+\s+(?:#|_|loop_)"),
    "a GenBank file": Sign((".gb", ".gbk", ".gbff", ".genbank"), r"\s*LOCUS  "),
    "an EMBL or Swiss-Prot file": Sign((".embl",), r"ID   \S.*\n[A-Z]{2}(?:   |\n)"),
    "a SAM file": Sign((".sam", ".bam", ".cram"), r"@(?:HD|SQ|PG|RG)\t[A-Z]{2}:"),
    "a VCF file": Sign((".vcf", ".bcf"), r"##fileformat=VCF"),
    "a file of annotations": Sign((".gff", ".gff3", ".gtf", ".bed"), r"##gff-version"),
    "an alignment that is not FASTA": Sign(
        (".sto", ".aln", ".phy", ".nex", ".maf"), r"# STOCKHOLM|CLUSTAL|#NEXUS|##maf"
    ),
    "XML or HTML": Sign((".xml", ".html"), r"\s*<(?:\?xml|(?i:!doctype|html))"),
    "a Git LFS pointer, and not the file itself": Sign((), r"version \S+git-lfs"),
}
NOT_TEXT = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".2bit", ".bam", ".cram", ".npy", ".npz", ".h5", ".pkl", ".arrow")
WHAT_IS_READ = "convert it to FASTA, FASTQ, CSV, TSV, JSON Lines or Parquet"


def read_head(location: Location, reading: Reading) -> str | None:
    """The start of a text file, or None for Parquet."""
    if location.suffix in NOT_TEXT:
        raise InputError(location.name, f"{location.suffix} files are not read; {WHAT_IS_READ}")
    with open_stream(location, reading.encoding) as stream:
        if stream.content.peek(len(MAGIC)).startswith(MAGIC):
            return None
        text, parts = stream.text(), []
        while (start := text.read(HEAD_SIZE)).isspace():
            parts.append(start)
        # A table is judged by whole rows, but a line of FASTA may be a whole chromosome.
        rest = "" if re.search(r"(?m)^\s*>", start[: HEAD_SIZE // 16]) else text.readline() + text.readline()
    head = "".join([*parts, start, rest])
    if re.search("\0(?![>\n]|$)", head):
        raise InputError(location.name, f"this is not UTF-8 text. If it is text, {NAME_THE_ENCODING}")
    return head


def open_source(
    location: Location, head: str | None, tokenizer: DomainTokenizer, reading: Reading, companion: Location | None
) -> Source:
    kind = Parquet if head is None else format_of(location, head, tokenizer)
    if isinstance(kind, FileFormat):
        source: Source = OwnFormat(location, tokenizer, reading, format=kind, companion=companion)
    else:
        source = kind(location, tokenizer, reading)
    try:
        source.inspect(head or "")
    except UnclearTableError as error:
        raise source.error(str(error)) from None
    if source.is_splittable:
        with source.open() as stream:
            source.is_splittable = not (stream.is_compressed or reading.encoding)
    return source


def format_of(location: Location, head: str, tokenizer: DomainTokenizer) -> FileFormat | type[Source]:
    suffix = location.suffix
    for own in tokenizer.file_formats:
        if suffix in own.suffixes or own.recognizes(head):
            return own
    for name, sign in NOT_READ.items():
        if suffix in sign.suffixes or re.match(sign.start, head):
            raise InputError(location.name, f"this is {name}, which is not read for {tokenizer.domain}; {WHAT_IS_READ}")
    by_content = (kind for kind, sign in COMMON.items() if re.match(sign.start, head))
    by_suffix = (kind for kind, sign in COMMON.items() if suffix in sign.suffixes)
    return next(by_content, None) or next(by_suffix, Fasta if FASTA_BELOW_A_TITLE.match(head) else Delimited)
