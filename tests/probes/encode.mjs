// Prints the ids that transformers.js gives. Argument: a JSON file of {folder: texts}.
import { readFileSync } from "node:fs";
import { AutoTokenizer, env } from "@huggingface/transformers";

env.allowRemoteModels = false;
const ids = {};
for (const [folder, texts] of Object.entries(JSON.parse(readFileSync(process.argv[2], "utf8")))) {
  const tokenizer = await AutoTokenizer.from_pretrained(folder);
  ids[folder] = texts.map((text) => tokenizer.encode(text));
}
console.log(JSON.stringify(ids));
