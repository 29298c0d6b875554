"""Teaches a chat model to write molecules, with TRL and LoRA. Needs `pip install trl peft`.

FILE holds SMILES, in any form that domtok reads. The model is asked for a molecule with so many carbon atoms.
"""

import re

import torch
from _common import parser, split
from datasets import Dataset
from peft import AutoPeftModelForCausalLM, LoraConfig
from rdkit import Chem, rdBase
from transformers import AutoModelForCausalLM
from trl import SFTConfig, SFTTrainer

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records
from domain_tokenizers.training import constrain

LONGEST = 48

options = parser(__doc__, steps=30, out="llm")
options.add_argument("file")
options.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
args = options.parse_args()

llm = dt.graft(args.model, "smiles")
model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
new_tokens = llm.resize(model)


def question(smiles: str) -> list[dict]:
    carbons = len(re.findall(r"C(?![a-z])|C(?=[cnos])|c", smiles))
    return [{"role": "user", "content": f"Write a molecule with {carbons} carbon atoms."}]


molecules = [row["text"] for row in read_records(dt.load("smiles"), args.file) if len(row["text"]) < LONGEST]
molecules, held_out = split(molecules, held_out=16)
rows = [{"prompt": question(it), "completion": [{"role": "assistant", "content": llm.render(it)}]} for it in molecules]

settings = SFTConfig(
    args.out,
    max_steps=args.steps,
    per_device_train_batch_size=8,
    learning_rate=2e-3,
    save_strategy="no",
    bf16=False,
    gradient_checkpointing=False,
    dataloader_pin_memory=False,
)
lora = LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", trainable_token_indices=new_tokens)
trainer = SFTTrainer(model, settings, train_dataset=Dataset.from_list(rows), processing_class=llm, peft_config=lora)
trainer.train()
trainer.save_model()

llm, model = dt.load(args.out), AutoPeftModelForCausalLM.from_pretrained(args.out, dtype=torch.float32)
texts = llm.apply_chat_template(list(map(question, held_out)), tokenize=False, add_generation_prompt=True)
prompts = llm.prompt(texts, return_tensors="pt")


def share_of_molecules(*processors) -> float:
    output = model.generate(**prompts, do_sample=True, max_new_tokens=LONGEST, logits_processor=list(processors))
    answers = [llm.parse_all(row) for row in output[:, prompts["input_ids"].shape[1] :]]
    print(*(" ".join(answer) for answer in answers[:3]), sep="\n")
    return sum(len(answer) == 1 and Chem.MolFromSmiles(answer[0]) is not None for answer in answers) / len(answers)


rdBase.DisableLog("rdApp.error")
print(f"held-out questions answered with a molecule: {share_of_molecules(constrain(llm, LONGEST)):.0%}")
print(f"baseline, without constrain: {share_of_molecules():.0%}")
