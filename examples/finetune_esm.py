"""Fine-tunes ESM-2 on your table of proteins. A column of fractions is predicted as a number, any other as a class."""

import statistics
from collections import Counter

from _common import ESM, parser, predictions, split, train
from transformers import AutoModelForSequenceClassification

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records
from domain_tokenizers.training import LabelCollator

options = parser(__doc__, steps=200, out="esm")
options.add_argument("table", help="a table with a column of sequences")
options.add_argument("--label", default="label", help="the column to predict")
options.add_argument("--model", default=ESM)
options.add_argument("--max-length", type=int, default=128, help="longer proteins are cut")
args = options.parse_args()

tok = dt.load(args.model)
rows = [row for row in read_records(tok, args.table) if row[args.label] is not None]
rows, held_out = split(rows, key=lambda row: row["text"])
known, truth = ([row[args.label] for row in part] for part in (rows, held_out))
classes = None if isinstance(known[0], float) else sorted({*known, *truth})

model = AutoModelForSequenceClassification.from_pretrained(args.model, num_labels=len(classes) if classes else 1)
collator = LabelCollator(tok, args.label, classes=classes, max_length=args.max_length)
model, _ = train(model, tok, collator, rows, args.steps, args.out, batch_size=8, learning_rate=1e-4)

logits = predictions(model, collator, held_out)
if classes:
    right = [classes[guess] == label for guess, label in zip(logits.argmax(-1), truth, strict=True)]
    commonest = Counter(known).most_common(1)[0][0]
    print(f"held-out classes right: {statistics.fmean(right):.1%}")
    print(f"baseline, always the commonest class: {truth.count(commonest) / len(truth):.1%}")
else:
    errors = [abs(guess - label) for guess, label in zip(logits[:, 0].tolist(), truth, strict=True)]
    median = statistics.median(known)
    print(f"held-out mean absolute error: {statistics.fmean(errors):.3f}")
    print(f"baseline, always the median: {statistics.fmean(abs(median - label) for label in truth):.3f}")
