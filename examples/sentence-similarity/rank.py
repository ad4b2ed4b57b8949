"""Ranks sentences by how close in meaning they are to the first, with MiniLM compiled by Ingot."""

import argparse
from collections.abc import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import ingot

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
SENTENCES = [
    "A man is playing the guitar.",
    "The stock market fell sharply on Monday.",
    "A woman is playing the piano.",
    "Preheat the oven before baking the bread.",
    "Someone strums a musical instrument.",
]


def tokenize(sentences: Sequence[str]) -> dict[str, np.ndarray]:
    """The model's inputs, padded to the longest sentence."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(sentences)
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def embed(sentences: Sequence[str]) -> np.ndarray:
    """One unit vector for each sentence, in the direction of its tokens' mean."""
    inputs = tokenize(sentences)
    # The module takes any batch size and length, and gives one vector for each token.
    minilm = ingot.compile(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    tokens = minilm(**inputs)
    sums = (tokens * inputs["attention_mask"][..., np.newaxis]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES, metavar="SENTENCE")
    sentences = parser.parse_args().sentences
    if len(sentences) < 2:
        parser.error("give a sentence, then at least one to compare with it")

    vectors = embed(sentences)
    scores = vectors[1:] @ vectors[0]
    print(sentences[0])
    for score, sentence in sorted(zip(scores, sentences[1:], strict=True), reverse=True):
        print(f"{score:7.3f}  {sentence}")


if __name__ == "__main__":
    main()
