"""The parts of `studio_peer` that run in GPT Researcher's environment."""

import asyncio
import json
import sys

MODEL = "Xenova/all-MiniLM-L6-v2"


def fetch():
    from huggingface_hub import hf_hub_download

    for name in ("onnx/model.onnx", "tokenizer.json"):
        print(hf_hub_download(MODEL, name))


def embed(weights, vocabulary):
    """A JSON text on each line in, and its vector out."""
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    options = SessionOptions()
    options.intra_op_num_threads = 1  # Idle threads would spin, and slow the timed turns.
    model, tokenizer = InferenceSession(weights, options), Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    for line in sys.stdin:
        read = tokenizer.encode(json.loads(line))
        inputs = {
            "input_ids": [read.ids],
            "attention_mask": [read.attention_mask],
            "token_type_ids": [read.type_ids],
        }
        vector = model.run(None, inputs)[0][0].mean(axis=0)
        print(json.dumps((vector / (vector @ vector) ** 0.5).tolist()), flush=True)


def research():
    """A JSON question on each line in, and its report out."""
    answers, sys.stdout = sys.stdout, sys.stderr
    from gpt_researcher import GPTResearcher

    async def each():
        for question in sys.stdin:
            researcher = GPTResearcher(json.loads(question))
            await researcher.conduct_research()
            print(json.dumps(await researcher.write_report()), file=answers, flush=True)

    asyncio.run(each())


if __name__ == "__main__":
    {"fetch": fetch, "embed": embed, "research": research}[sys.argv[1]](*sys.argv[2:])
