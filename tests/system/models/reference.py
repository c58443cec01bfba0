"""Writes fixtures/minilm.npz: token ids, and their embeddings by the `transformers` package.

usage: python tests/system/models/reference.py
"""

import numpy as np
import torch
from common import MINILM_REFERENCE, minilm_folder, pooled
from transformers import AutoModel, AutoTokenizer

SENTENCES = [
    "A man is playing a guitar.",
    "Hello",
    "The ferry left the harbour at dawn, although the forecast promised a gale by noon.",
    "Überraschung: 3.14159 isn't π!",
]
CASES = {
    "padded": SENTENCES,
    "empty": [""],
    "medium": [" ".join(SENTENCES * 3)],
    "longest": [" ".join(SENTENCES * 20)],
}

folder = minilm_folder()
tokenizer, model = (
    AutoTokenizer.from_pretrained(folder),
    AutoModel.from_pretrained(folder).eval(),
)
arrays = {}
for name, texts in CASES.items():
    tokens = tokenizer(texts, padding=True, truncation=True, max_length=512, return_tensors="pt")
    ids = tokens["input_ids"].numpy()
    with torch.no_grad():
        arrays[f"{name}.embeddings"] = pooled(model(**tokens).last_hidden_state, ids)
    arrays[f"{name}.ids"] = ids.astype(np.int16)
np.savez(MINILM_REFERENCE, **arrays)
