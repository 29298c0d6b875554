"""Draws the README's two pictures: docs/show.svg from the library, and docs/speed.svg from docs/benchmarks.md."""

import io
import re
from pathlib import Path

from rich.console import Console
from rich.text import Text

import domain_tokenizers as dt
from domain_tokenizers.cli.show import draw

DOCS = Path(__file__).parents[1] / "docs"
SHOWN = {"smiles": "CC(=O)[O-].[Na+]", "dna": "GATTACAnnACGU", "arc": "[[0,3,3,0,8],[3,0,0,3,8],[0,3,3,0,2]]"}
CHARTED = ["dna", "smiles", "arithmetic", "arc", "dplm2", "esm"]

console = Console(record=True, width=84, file=io.StringIO(), color_system="truecolor")
for preset, text in SHOWN.items():
    tokenizer = dt.load(preset)
    console.print(Text(f'$ domtok show {preset} "{text}"', "bold"))
    console.print(*draw(tokenizer, tokenizer.text_of(tokenizer.read_row(text).input), 84), sep="\n")
picture = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="domtok show"), flags=re.DOTALL)
(DOCS / "show.svg").write_text(picture, encoding="utf-8")

tables = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
ratios = {name: re.search(rf"^\| {name} \|.* ([\d,]+)x \|$", tables, re.MULTILINE)[1] for name in CHARTED}
scale = 440 / max(int(ratio.replace(",", "")) for ratio in ratios.values())
bars = [
    f'<text x="95" y="{y + 14}" text-anchor="end">{name}</text><rect x="105" y="{y}" width="{length:.0f}" height="19" '
    f'fill="#3a7bd5"/><text x="{112 + length:.0f}" y="{y + 14}">{ratio}x</text>'
    for y, (name, ratio) in zip(range(42, 400, 26), ratios.items(), strict=False)
    for length in [int(ratio.replace(",", "")) * scale]
]
(DOCS / "speed.svg").write_text(
    '<svg xmlns="http://www.w3.org/2000/svg" width="620" height="210" font-family="sans-serif" font-size="14">\n'
    '<rect width="620" height="210" fill="white"/>\n'
    '<text x="105" y="26" font-weight="bold">A padded NumPy batch: speed against the stock class</text>\n'
    + "\n".join(bars)
    + "\n</svg>\n"
)
