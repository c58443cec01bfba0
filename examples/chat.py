"""A chat with SmolLM2, around generate.cpp: python examples/chat.py [float | bfloat16 | 8 | 4] [THREADS].

It needs the packages tokenizers and huggingface_hub.
"""

import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

folder = snapshot_download(
    "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["model.safetensors", "tokenizer.json"]
)
tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
command = [str(Path(__file__).parents[1] / "dev"), "example", "generate", folder, *sys.argv[1:]]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model:
    assert model.stdin and model.stdout
    before = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>"
    for line in sys.stdin:
        turn = f"{before}\n<|im_start|>user\n{line.strip()}<|im_end|>\n<|im_start|>assistant\n"
        print(*tokenizer.encode(turn).ids, file=model.stdin, flush=True)
        ids = [int(word) for word in model.stdout.readline().split()]
        if not ids:
            break
        print(tokenizer.decode(ids), flush=True)
        before = "" if ids[-1] == tokenizer.token_to_id("<|im_end|>") else "<|im_end|>"
sys.exit(model.returncode)
