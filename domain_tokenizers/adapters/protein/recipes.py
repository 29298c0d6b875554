"""Published protein tokenizers whose files do not say all. The others load as their stock class."""

from ...bridge.saved.recipes import GPT2, Recipe, multimolecule, roles

RECIPES = (
    Recipe("ESM C", classes=("ESMCTokenizer", "EsmcTokenizer", "EsmSequenceTokenizer")),
    Recipe(
        "ProGen2",
        tokens=("<|pad|>", "<|bos|>", "<|eos|>", "1", "2", "W"),
        roles=roles(pad="<|pad|>", bos="1", eos="2"),
        notation={"case": "upper", "opening": "1", "closing": "2"},
    ),
    GPT2.but(
        "ProtGPT2",
        classes=(),
        # Its last merges tell it from other vocabularies, which may have been trained on other lines.
        tokens=("<|endoftext|>", "MGAGKS", "KIVSS", "QRYIL", "NPRT"),
        notation={
            **{"case": "upper", "width": 60, "separator": "\n", "terminated": True},
            **{"opening": "<|endoftext|>\n", "closing": "<|endoftext|>"},
        },
    ),
    multimolecule("ProteinTokenizer", {}),
)
