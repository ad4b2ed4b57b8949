"""Trains the digit reader, and writes digits.onnx and held-out.txt beside this file."""

from pathlib import Path

import onnx
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

HERE = Path(__file__).parent
FULL_INK = 16
EPOCHS = 40
BATCH_SIZE = 32


class DigitReader(nn.Module):
    """Takes 8x8 images with ink from 0 to 16, and gives each digit's probability."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(32 * 4 * 4, 10),
        )

    def logits(self, images: Tensor) -> Tensor:
        return self.layers(images / FULL_INK)

    def forward(self, images: Tensor) -> Tensor:
        return self.logits(images).softmax(dim=1)


def train(images: Tensor, labels: Tensor) -> DigitReader:
    model = DigitReader()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model.logits(images[batch]), labels[batch]).backward()
            optimizer.step()
        schedule.step()
    model.eval()
    return model


def export(model: DigitReader, example: Tensor, path: Path) -> None:
    graph = torch.onnx.export(
        model,
        (example,),
        input_names=["images"],
        output_names=["probabilities"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    ).model_proto
    # The exporter notes each node's Python stack, with this machine's paths.
    for node in graph.graph.node:
        del node.metadata_props[:]
    onnx.save(graph, path)


def write_held_out(images: Tensor, labels: Tensor, answers: Tensor, path: Path) -> None:
    lines = ["# label, PyTorch's answer and its probability, then 64 pixels in base 17"]
    for image, label, probabilities in zip(images, labels, answers, strict=True):
        pixels = "".join("0123456789abcdefg"[int(ink)] for ink in image.flatten())
        lines.append(f"{label} {probabilities.argmax()} {probabilities.max():.6f} {pixels}")
    path.write_text("\n".join(lines) + "\n")


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    seen, unseen = train_test_split(
        range(len(images)), test_size=0.2, stratify=digits.target, random_state=0
    )

    model = train(images[seen], labels[seen])
    with torch.no_grad():
        answers = model(images[unseen])
    export(model, images[:2], HERE / "digits.onnx")
    write_held_out(images[unseen], labels[unseen], answers, HERE / "held-out.txt")
    print(f"{(answers.argmax(dim=1) == labels[unseen]).sum()} of {len(unseen)} held out are right")


if __name__ == "__main__":
    main()
