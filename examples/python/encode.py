"""Compiles a text encoder, such as MiniLM, and prints one line with the vector of each token."""

import argparse
import sys

import numpy as np

import ingot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument("tokens", metavar="TOKEN_ID", type=int, nargs="+")
    arguments = parser.parse_args()

    ids = np.array([arguments.tokens])
    try:
        encoder = ingot.compile(arguments.model).main
        vectors, *_ = encoder.run(
            input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=np.zeros_like(ids)
        )
    except ingot.Error as error:
        sys.exit(f"error: {error}")
    np.savetxt(sys.stdout, vectors[0], "%.9g")


if __name__ == "__main__":
    main()
