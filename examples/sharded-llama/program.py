"""Writes the MLIR of a Llama whose layers are split over devices and joined by collectives."""

import string
from collections.abc import Iterator
from pathlib import Path

from checkpoint import Llama


def shard_sizes(model: Llama, ranks: int, context: int) -> dict[str, object]:
    """The blanks of layers.mlir."""
    inner, vocabulary = model.config["intermediate_size"], model.config["vocab_size"]
    for count, noun in (model.heads, "heads"), (inner, "inner features"), (vocabulary, "words"):
        if count % ranks:
            raise SystemExit(f"error: {count} {noun} cannot be split over {ranks} devices")
    if model.key_heads % ranks and ranks % model.key_heads:
        raise SystemExit(f"error: {model.key_heads} key heads do not suit {ranks} devices")
    keys = max(model.key_heads // ranks, 1)
    group = model.heads // ranks // keys
    return {
        "hidden": model.config["hidden_size"],
        "vocabulary": vocabulary,
        "words": vocabulary // ranks,
        "inner": inner // ranks,
        "context": context,
        "keys": keys,
        "group": group,
        "slots": group + 2,
        "last_slot": group + 1,
        "depth": model.depth,
        "half": model.depth // 2,
        "queries": keys * group * model.depth,
        "qkv": keys * (group + 2) * model.depth,
        "epsilon": f"{model.config['rms_norm_eps']:.9e}",
        "score_scale": f"{model.depth**-0.5:.9e}",
    }


class Program:
    """The text of the module. In a line for every device, `$` stands for the device's number."""

    def __init__(self, model: Llama, ranks: int, context: int) -> None:
        self.model = model
        self.ranks = ranks
        self.context = context
        self.vocabulary = f"tensor<{model.config['vocab_size']}xf32>"
        self.globals = {"length": "util.global private mutable @length = 0 : index"}

    def each(self, text: str, separator: str = "\n") -> str:
        return separator.join(text.replace("$", str(rank)) for rank in range(self.ranks))

    def load(self, name: str, kind: str) -> str:
        """Loads a weight or a cache, as %NAME, and declares it."""
        place = " on @d$" if "$" in name else ""
        if kind == "!cache":
            declaration = f"mutable @{name}{place} = dense<0.0>"
        else:
            declaration = f'@{name}{place} = #flow.parameter.named<"{name}">'
        repeat = self.each if place else str
        self.globals[name] = repeat(f"util.global private {declaration} : {kind}")
        return repeat(f"  %{name} = util.global.load @{name} : {kind}")

    def call(
        self, results: dict[str, str], function: str, operands: dict[str, str]
    ) -> Iterator[str]:
        """Calls a function of layers.mlir on each device. An operand that has an @ is a global."""
        yield from (self.load(name[1:], kind) for name, kind in operands.items() if "@" in name)
        values = ", ".join(operands).replace("@", "%")
        types = f"({', '.join(operands.values())}) -> ({', '.join(results.values())})"
        yield self.each(f"  {', '.join(results)} = call @{function}({values}) : {types}")

    def collective(self, result: str, op: str, operand: str, suffix: str) -> str:
        results, operands, devices = (self.each(text, ", ") for text in (result, operand, "@d$"))
        return f"  {results} = flow.{op} {operands} {suffix.replace('GROUP', f'[{devices}]')}"

    def add(self, step: int) -> Iterator[str]:
        """Adds what all devices have computed to the rows that each of them holds."""
        yield self.collective(f"%sum{step}.$", "all_reduce addf", f"%y{step}.$", "on GROUP : !rows")
        yield self.each(f"  %x{step + 1}.$ = arith.addf %x{step}.$, %sum{step}.$ : !rows")

    def layer(self, n: int) -> Iterator[str]:
        caches = [f"keys{n}.$", f"values{n}.$"]
        yield from self.call(
            {f"%y{2 * n}.$": "!rows"} | {f"%new_{cache}": "!cache" for cache in caches},
            "attend",
            {f"%x{2 * n}.$": "!rows", f"@attention_norm{n}": "!scale"}
            | {f"@qkv{n}.$": "!qkv", f"@output{n}.$": "!output"}
            | {f"@{cache}": "!cache" for cache in caches}
            | {"%cos.$": "!angles", "%sin.$": "!angles", "%start": "index", "%count": "index"},
        )
        for cache in caches:
            yield self.each(f"  util.global.store %new_{cache}, @{cache} : !cache")
        yield from self.add(2 * n)
        yield from self.call(
            {f"%y{2 * n + 1}.$": "!rows"},
            "feed_forward",
            {f"%x{2 * n + 1}.$": "!rows", f"@feed_forward_norm{n}": "!scale"}
            | {f"@gate{n}.$": "!gate", f"@up{n}.$": "!gate", f"@down{n}.$": "!down"}
            | {"%count": "index"},
        )
        yield from self.add(2 * n + 1)

    def forward(self) -> Iterator[str]:
        types = self.each(self.vocabulary, ", ")
        yield (
            "func.func private @forward(%tokens: tensor<?xi64>, %start: index, %count: index)\n"
            f"    -> ({types}) {{\n"
            "  %end = arith.addi %start, %count : index\n"
            f"  %context = arith.constant {self.context} : index\n"
            "  %fits = arith.cmpi sle, %end, %context : index\n"
            '  util.check %fits, "{0} tokens do not fit in a cache of {1}"(%end, %context)\n'
            "  util.global.store %end, @length : index"
        )
        yield self.each("  %tokens.$ = flow.tensor.transfer %tokens : tensor<?xi64> to @d$")
        yield from self.call(
            {"%x0.$": "!rows"},
            "embed",
            {"%tokens.$": "tensor<?xi64>", "@embedding": "!embedding", "%count": "index"},
        )
        yield from self.call(
            {"%cos.$": "!angles", "%sin.$": "!angles"},
            "angles",
            {"@frequencies": "!frequencies", "%start": "index", "%count": "index"},
        )
        for layer in self.model.layers:
            yield from self.layer(layer)
        last = f"%x{2 * len(self.model.layers)}.$"
        yield from self.call(
            {"%part.$": "!logits"},
            "predict",
            {last: "!rows", "@norm": "!scale", "@head.$": "!head", "%count": "index"},
        )
        yield self.collective("%logits.$", "all_gather", "%part.$", "axis 0 on GROUP : !logits")
        yield f"  return {self.each('%logits.$', ', ')} : {types}\n}}"

    def entry_point(self, name: str, argument: str, prologue: str) -> str:
        types, logits = (self.each(text, ", ") for text in (self.vocabulary, "%logits.$"))
        results = self.each(f'{self.vocabulary} {{ingot.name = "logits.$"}}', ", ")
        return (
            f"func.func @{name}({argument}) -> ({results}) {{\n{prologue}\n"
            f"  {logits} = call @forward(%tokens, %start, %count)\n"
            f"      : (tensor<?xi64>, index, index) -> ({types})\n"
            f"  return {logits} : {types}\n}}"
        )

    def text(self) -> str:
        template = string.Template(Path(__file__).with_name("layers.mlir").read_text())
        layers = template.substitute(shard_sizes(self.model, self.ranks, self.context))
        forward = list(self.forward())
        prefill = self.entry_point(
            "prefill",
            '%tokens: tensor<?xi64> {ingot.name = "tokens"}',
            "  %start = arith.constant 0 : index\n"
            "  %count = tensor.dim %tokens, %start : tensor<?xi64>",
        )
        decode = self.entry_point(
            "decode",
            '%token: tensor<1xi64> {ingot.name = "token"}',
            "  %start = util.global.load @length : index\n"
            "  %count = arith.constant 1 : index\n"
            "  %tokens = tensor.cast %token : tensor<1xi64> to tensor<?xi64>",
        )
        return "\n".join([layers, *self.globals.values(), *forward, prefill, decode, ""])
