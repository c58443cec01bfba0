"""Runs examples/generate.cpp beside transformers: its tokens, speed, memory and perplexity. It downloads the model.

usage: python tests/system/generate/compare.py BUILD_FOLDER [--check]
With --check, it only compares the greedy tokens with those that an earlier run without it has stored.
"""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

BUILD = Path(sys.argv[1])
FOLDER = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"])
GREEDY = Path(__file__).parent / "greedy.json"
TEXT = Path("/usr/share/common-licenses/GPL-3")
QUESTIONS = ["Explain in detail how a loom weaves cloth.", "Write a long story about a robot.", "What is 12 times 12?"]
WIDTHS = ["float", "bfloat16", "8", "4"]
TOKENS, ROUNDS, LONGEST = 48, 3, 2048


def generate(width, ids, threads=1, tokens=TOKENS):
    """The new ids, the milliseconds of the prompt and of each later token, and the peak of memory in bytes."""
    command = [BUILD / "examples/example_generate", FOLDER, width, str(threads), str(tokens)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as program:
        print(*ids, file=program.stdin, flush=True)
        new, words = list(map(int, program.stdout.readline().split())), program.stderr.readline().split()
        assert new, words
        status = Path(f"/proc/{program.pid}/status").read_text()
    peak = 1024 * int(status.split("VmHWM:")[1].split()[0])
    return new, float(words[4]), float(words[-2]) / max(len(new) - 1, 1), peak


def output_of(program, *arguments):
    command = [BUILD / "tests" / program, *map(str, arguments)]
    return [float(word) for word in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()]


def check_tokens():
    for case in json.loads(GREEDY.read_text()):
        for width, threads in (("float", 1), ("bfloat16", 2)):
            assert generate(width, case["prompt"], threads)[0] == case["answer"], width
    print("generate: in float and in bfloat16, the greedy tokens equal those of transformers")


def compare():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    tokenizer = AutoTokenizer.from_pretrained(FOLDER)
    types = {"float": torch.float32, "bfloat16": torch.bfloat16}
    peers = {name: AutoModelForCausalLM.from_pretrained(FOLDER, dtype=dtype) for name, dtype in types.items()}

    cases = []
    for question in QUESTIONS:
        chat = [{"role": "user", "content": question}]
        ids = tokenizer(tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))["input_ids"]
        answer = peers["float"].generate(torch.tensor([ids]), do_sample=False, max_new_tokens=TOKENS)
        cases.append({"prompt": ids, "answer": answer[0, len(ids) :].tolist()})
    GREEDY.write_text(json.dumps(cases) + "\n")
    check_tokens()

    text = np.array(tokenizer(" ".join(TEXT.read_text().split()))["input_ids"][:2048]).reshape(4, 512)
    prompt = text[0, :256]
    print(f"PyTorch {torch.__version__} on a prompt of {len(prompt)} tokens, in ms:")
    for name, peer in peers.items():
        times = timeit.repeat(lambda m=peer: m(torch.tensor(prompt[None]), logits_to_keep=1), number=1, repeat=ROUNDS)
        print(f"  {name} {1000 * min(times):.0f}")
    losses = [peers["float"](row[None], labels=row[None]).loss.item() for row in torch.tensor(text)]
    print(f"Its perplexity in float is {np.exp(np.mean(losses)):.3f}\n")

    print("| Weights | MB | Perplexity | Prompt, ms | Token, ms | Of bandwidth | Two threads | Of bandwidth | Memory |")
    print("|---" + "|--:" * 8 + "|")
    for width in WIDTHS:
        with tempfile.TemporaryDirectory() as work:
            np.save(ids := os.path.join(work, "ids.npy"), text)
            perplexity, weights, cache = output_of("generate_perplexity", FOLDER, width, ids)
        long_runs = [generate(width, prompt, tokens=2) for _ in range(ROUNDS)]
        cells = [width, f"{weights / 1e6:.0f}", f"{perplexity:.3f}", f"{min(run[1] for run in long_runs):.0f}"]
        read = weights + cache * (len(cases[0]["prompt"]) + TOKENS / 2) / LONGEST
        for threads in (1, 2):
            rounds = [
                (output_of("generate_bandwidth", threads)[0], generate(width, cases[0]["prompt"], threads)[2])
                for _ in range(ROUNDS)
            ]
            bandwidth, time = np.median(rounds, axis=0)
            cells += [f"{time:.1f}", f"{read / time / 1e4 / bandwidth:.0f} % of {bandwidth:.0f} GB/s"]
        print("|", " | ".join([*cells, f"{long_runs[0][3] / (weights + cache):.2f}"]), "|", flush=True)


check_tokens() if "--check" in sys.argv else compare()
