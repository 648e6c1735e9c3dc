"""A generated language with a treebank, and a tiny transformer that knows its words."""

import random

import torch

from lt_plugin.trees import Tree

WORDS = {
    "DT": "the a every this",
    "JJ": "old shy brown tiny wet",
    "NN": "cat dog fox owl goat hen barn river gate",
    "VB": "chases follows watches feeds",
    "IN": "near behind under",
}
RULES = {
    "S": ["NP VP .", "NP PP VP .", "NP VP .", "PP , NP VP ."],
    "NP": ["DT NN", "DT NN", "DT JJ NN"],
    "VP": ["VB NP", "VB NP PP", "VB PP"],
    "PP": ["IN NP"],
}


def treebank(size, seed=0):
    rng = random.Random(seed)

    def expand(symbol):
        if symbol in RULES:
            return f"({symbol} {' '.join(map(expand, rng.choice(RULES[symbol]).split()))})"
        return f"({symbol} {rng.choice(WORDS.get(symbol, symbol).split())})"

    return [Tree.from_ptb(expand("S")) for _ in range(size)]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)


def tiny_encoder(folder, seed=0):
    """The folder of an untrained BERT of three layers, with a window of 18 pieces."""
    from transformers import BertConfig, BertModel, BertTokenizerFast

    words = " ".join(WORDS.values()).split()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", "##s", *words]
    folder.mkdir(exist_ok=True)
    BertTokenizerFast(write_lines(folder / "vocab.txt", pieces)).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32}
    sizes |= {"num_hidden_layers": 3, "num_attention_heads": 2}
    torch.manual_seed(seed)
    model = BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=20, **sizes))
    torch.nn.init.normal_(model.embeddings.word_embeddings.weight, std=0.2)
    model.save_pretrained(folder)
    return str(folder)
