"""Addition, with and without reversed digits. FILE has one solved problem a line, such as 12+7=19."""

from collections import Counter

from _common import arguments, special_ids, split, train
from transformers import GPT2Config, GPT2LMHeadModel

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records
from domain_tokenizers.training import CausalLMCollator, constrain

args = arguments(__doc__, steps=1500, out="arithmetic")
if args.file:
    problems = [record["text"] for record in read_records(dt.load("arithmetic-digits"), args.file)]
else:
    problems = dt.ArithmeticTokenizer.zero_pad(dt.ArithmeticTokenizer.problems(100_000, digits=4, seed=0), 5)
problems, held_out = split(problems, 500)
questions = [problem[: problem.rindex("=") + 1] for problem in held_out]
answers = [problem[len(question) :] for problem, question in zip(held_out, questions, strict=True)]
limit = max(map(len, answers)) + 1

for reverse_digits in (False, True):
    tok = dt.load("arithmetic-digits", causal=True, reverse_digits=reverse_digits)
    size = {"n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": max(map(len, problems + held_out)) + limit + 2}
    no_dropout = {"attn_pdrop": 0.0, "resid_pdrop": 0.0, "embd_pdrop": 0.0}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tok), **size, **no_dropout, **special_ids(tok)))
    rows, out = [tok.render(problem) for problem in problems], f"{args.out}/{'reversed' if reverse_digits else 'plain'}"
    model, tok = train(model, tok, CausalLMCollator(tok, answer_only=True), rows, args.steps, out, batch_size=64)

    prompt = tok.prompt([tok.render(question) for question in questions], return_tensors="pt")
    solved = model.generate(**prompt, max_new_tokens=limit, logits_processor=[constrain(tok, limit)])
    right = sum(tok.parse(row) == problem for row, problem in zip(solved, held_out, strict=True))
    print(f"held-out exact match, reverse_digits={tok.reverse_digits}: {right / len(held_out):.1%}")
print(f"baseline, always the commonest answer: {max(Counter(answers).values()) / len(answers):.1%}")
