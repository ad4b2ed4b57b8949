"""Times Ingot beside its peers on the same inputs and threads, after checking every output."""

import argparse
import json
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from benchmarks.chart import draw_chart
from benchmarks.eager import measure_eager
from benchmarks.embedding import measure_embedding
from benchmarks.engines import ENGINES, SUBJECT
from benchmarks.machine import processor_name
from benchmarks.matmul import measure_products
from benchmarks.report import TimeTable, print_costs, print_failures
from benchmarks.sharding import measure_sharding
from benchmarks.suite import Result, Settings, geometric_mean, measure_model
from benchmarks.tracing import MODELS, build_without_tracing, measure_tracing
from benchmarks.workloads import WORKLOADS
from devtools.workspace import BUILD, JOBS
from models import exported

PARTS = ["models", "matmul", "embedding", "sharding", "tracing", "eager", "jax", "llm"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, epilog="A flag with a choice may be repeated."
    )
    add = parser.add_argument
    add("models", nargs="*", default=list(WORKLOADS), help=f"of {', '.join(WORKLOADS)} (all)")
    add("--only", choices=PARTS, action="append", help="the tables to print (all)")
    add("--engines", type=lambda text: text.split(","), help=f"of {','.join(ENGINES)} (all)")
    add("--threads", type=positive, action="append", help="may be repeated (1 and 2)")
    add("--rounds", type=positive, default=5, help="turns for each engine (5)")
    add("--target", default="host", help="what Ingot compiles the models for (host)")
    add("--recompile", action="store_true", help="compile with IREE again, and time that anew")
    add("--exports", type=Path, help="a folder with NAME/model.onnx, in place of exporting")
    add(
        "--output",
        type=Path,
        default=BUILD / "bench",
        help="for cpu.json and cpu.svg (build/bench)",
    )
    arguments = parser.parse_intermixed_args()
    for chosen, known in ((arguments.models, WORKLOADS), (arguments.engines or [], ENGINES)):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    return arguments


def find_model(name: str, exports: Path | None) -> Path:
    model = exports / name / "model.onnx" if exports else exported(name).model
    if not model.exists():
        raise SystemExit(f"error: {model} does not exist; leave out --exports to export it")
    return model


def measure_models(models: dict[str, Path], settings: Settings) -> list[Result]:
    print("Ingot has default flags, so dynamic shapes; the peers are given the shapes.")
    print("Times are medians, and a ratio below 1 favours Ingot.")
    table, results = TimeTable(settings.engines), []
    for name, model in models.items():
        for result in measure_model(name, model, WORKLOADS[name], settings):
            table.add_result(result)
            results.append(result)
    table.add_means(results)
    print_costs(results, settings.engines)
    print_failures(results)
    return results


def main() -> None:
    arguments = parse_arguments()
    parts = arguments.only or PARTS
    engines = [
        name for name in ENGINES if name == SUBJECT or name in (arguments.engines or ENGINES)
    ]
    settings = Settings(
        engines,
        arguments.threads or [1, 2],
        arguments.rounds,
        arguments.target,
        arguments.recompile,
    )
    machine = f"{processor_name()}, {JOBS} cores"
    print(f"{machine}. Each model is exported, and compiled by IREE, the first time.", flush=True)
    arguments.output.mkdir(parents=True, exist_ok=True)

    results, versions = [], {}
    if "models" in parts:
        packages = (ENGINES[name].package for name in engines)
        versions = {package: metadata.version(package) for package in packages if package}
        print(", ".join(f"{package} {version}" for package, version in versions.items()))
        models = {name: find_model(name, arguments.exports) for name in arguments.models}
        results = measure_models(models, settings)
        (arguments.output / "cpu.svg").write_text(draw_chart(results, machine))
    products = measure_products(settings.threads) if "matmul" in parts else []
    record = {
        "machine": machine,
        "versions": versions,
        "settings": asdict(settings),
        "models": [asdict(result) for result in results],
        "geometric_means": [
            {"peer": peer, "threads": threads, "ratio": mean[0], "models": mean[1]}
            for peer in engines[1:]
            for threads in settings.threads
            if (mean := geometric_mean(results, peer, threads))
        ],
        "matmul": [asdict(product) for product in products],
    }
    (arguments.output / "cpu.json").write_text(json.dumps(record, indent=2) + "\n")
    if "embedding" in parts:
        print()
        measure_embedding(find_model("minilm", arguments.exports), arguments.rounds)
    if "sharding" in parts:
        print()
        measure_sharding(arguments.rounds)
    if "tracing" in parts:
        traced = {name: find_model(name, arguments.exports) for name in MODELS}
        measure_tracing(traced, arguments.rounds, build_without_tracing())
    if "eager" in parts:
        print(flush=True)
        measure_eager(arguments.rounds)
    if "jax" in parts:
        # JAX starts threads when it is imported, which the other tables are better without.
        from benchmarks.xla import measure_transformer

        print()
        measure_transformer(arguments.rounds)
    if "llm" in parts:
        # Last, and only now, since PyTorch's threads would disturb the other parts.
        from benchmarks.llm.cpu import measure_decoding

        print()
        measure_decoding(settings.threads, arguments.rounds)
    print(f"\nThe record is in {arguments.output}.")
    if any(result.engines[SUBJECT].failure for result in results):
        raise SystemExit("error: Ingot failed on a model")


if __name__ == "__main__":
    main()
