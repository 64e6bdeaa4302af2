"""Saturates plain terms with rewrite-run and with egglog, and compares sizes, times and memory.

usage: python tools/bench/engine/saturation.py [--repeats N]

Each engine runs in a process of its own. Only saturation is timed, and memory is the process's peak.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

# A leaf is a number, a variable of a rule or a graph is a name, and the rest are (op, *operands).
Term = int | str | tuple["Term", ...]
Rule = tuple[Term, Term]

OPS = {"plus": 2, "times": 2, "flip": 1, "soft": 1, "ramp": 1, "fused": 3, "fused_ramp": 3}


@dataclass
class Workload:
    rules: list[Rule]
    term: Term  # If there are layers, one of them: it reads "x", and its leaves are its own weights.
    iterations: int = 1000
    layers: int = 0
    shared: dict[str, Term] = field(default_factory=dict)  # Parts of a layer that it reads twice.


def commute(op: str) -> Rule:
    return (op, "a", "b"), (op, "b", "a")


def associate(op: str) -> Rule:
    return (op, (op, "a", "b"), "c"), (op, "a", (op, "b", "c"))


def chain(op: str, terms: list[Term]) -> Term:
    return functools.reduce(lambda left, right: (op, left, right), terms)


def workloads() -> dict[str, Workload]:
    sums = [commute("plus"), associate("plus")]
    regroup = [associate("times"), associate("times")[::-1]]
    expand: Rule = ("times", "a", ("plus", "b", "c")), ("plus", ("times", "a", "b"), ("times", "a", "c"))
    fuse: list[Rule] = [
        (("flip", ("times", "a", "b")), ("times", ("flip", "b"), ("flip", "a"))),
        (("plus", ("times", "a", "b"), "c"), ("fused", "a", "b", "c")),
        (("ramp", ("fused", "a", "b", "c")), ("fused_ramp", "a", "b", "c")),
    ]
    scores = ("soft", ("times", ("times", "x", 1), ("flip", ("times", "x", 2))))
    return {
        "sum of 11": Workload(sums, chain("plus", list(range(11)))),
        "product of 70": Workload(regroup, chain("times", list(range(70)))),
        "ring": Workload(
            [*sums, commute("times"), associate("times"), expand, expand[::-1]],
            chain("times", [("plus", i, i + 5) for i in range(5)]),
            iterations=8,
        ),
        "factoring": Workload(
            [*sums, commute("times"), expand[::-1]],
            chain("plus", [("times", i // 3, 4 + i % 3) for i in range(11)]),
        ),
        "20,000 layers": Workload(
            [*regroup, commute("plus"), *fuse],
            ("plus", "y", ("times", ("ramp", ("plus", ("times", "y", 5), 6)), 7)),
            layers=20_000,
            shared={"y": ("plus", "x", chain("times", [scores, ("times", "x", 3), 4]))},
        ),
    }


def ours(term: Term, layer: int | None = None) -> str:
    if isinstance(term, tuple):
        return f"{term[0]}({', '.join(ours(operand, layer) for operand in term[1:])})"
    name = f"w{term}" if isinstance(term, int) else term
    return name if layer is None else f"{name}_{layer}"


def theirs(term: Term, shared: dict[str, Term] | None = None) -> str:
    if isinstance(term, tuple):
        return f"({str(term[0]).title()} {' '.join(theirs(operand, shared) for operand in term[1:])})"
    if isinstance(term, int):
        return f"(Leaf {term} {'layer' if shared else 0})"
    return theirs(shared[term], shared) if shared and term in shared else term


def leaves(term: Term) -> set[int]:
    if isinstance(term, tuple):
        return set().union(*map(leaves, term[1:]))
    return {term} if isinstance(term, int) else set()


def write_files(work: Workload, folder: Path) -> None:
    ops = [f"op {op}({', '.join('abc'[:count])})" for op, count in OPS.items()]
    rules = [f"rule r{i}: {ours(left)} => {ours(right)}" for i, (left, right) in enumerate(work.rules)]
    text = [*ops, "phase work {", *rules, "}", "target terms { run work  accept * }"]
    (folder / "work.rules").write_text("\n".join(text))

    weights = sorted(leaves(("all", work.term, *work.shared.values())))
    inputs, body = [ours(weight) for weight in weights], [f"return {ours(work.term)}"]
    if work.layers:
        inputs = ["x_0", *(ours(weight, layer) for layer in range(work.layers) for weight in weights)]
        body = []
        for layer in range(work.layers):
            body += [f"{name}_{layer} = {ours(term, layer)}" for name, term in work.shared.items()]
            body.append(f"x_{layer + 1} = {ours(work.term, layer)}")
        body.append(f"return x_{work.layers}")
    (folder / "work.ir").write_text("\n".join([f"graph main({', '.join(inputs)}) {{", *body, "}"]))


def run_egglog(work: Workload) -> None:
    """In the child process. Prints seconds and nodes."""
    from egglog import bindings  # The parent need not pay for it.

    graph = bindings.EGraph()

    def run(text: str) -> list[object]:
        return list(graph.run_program(*graph.parse_program(text)))

    constructors = " ".join(f"({op.title()}{' Term' * count})" for op, count in OPS.items())
    run(f"(datatype Term (Leaf i64 i64) {constructors})")
    if work.layers:
        run(f"""(relation Reached (i64 Term)) (ruleset stack) (Reached 0 (Leaf 0 0))
                (rule ((Reached layer x) (< layer {work.layers}))
                      ((Reached (+ layer 1) {theirs(work.term, work.shared)})) :ruleset stack)
                (run-schedule (saturate stack))""")
    else:
        run(theirs(work.term))
    run(" ".join(f"(rewrite {theirs(left)} {theirs(right)})" for left, right in work.rules))
    start = time.perf_counter()
    run(f"(run {work.iterations})")
    seconds = time.perf_counter() - start
    print(seconds, sum(int(str(run(f"(print-size {op.title()})")[0])) for op in ["leaf", *OPS]))


def measure(command: list[str]) -> tuple[str, float]:
    """The command's output, and its peak memory in MB."""
    environment = os.environ | {"RAYON_NUM_THREADS": "2"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(output)
    return output, usage.ru_maxrss / 1024


def compare(name: str, work: Workload, program: str, repeats: int, folder: Path) -> tuple[float, float]:
    write_files(work, folder)
    command = [program, f"{folder}/work.ir", "-o", f"{folder}/out.ir", "--report", f"{folder}/report.json"]
    command += ["--rules", f"{folder}/work.rules", "--target", "terms"]
    command += ["--max-nodes", "20000000", "--max-iterations", str(work.iterations)]
    samples = []
    for _ in range(repeats):
        output, peer_memory = measure([sys.executable, __file__, "--peer", name])
        peer_seconds, peer_nodes = output.split()[-2:]
        seconds = []
        for threads in "12":
            memory = measure([*command, "-j", threads])[1]
            phase = json.loads((folder / "report.json").read_text())["phases"][0]
            seconds.append(phase["seconds"])
            if phase["iterations"][-1]["nodes"] != int(peer_nodes):
                sys.exit(f"{name}: egglog has {peer_nodes} nodes, and we have {phase['iterations'][-1]}")
        samples.append((float(peer_seconds) / seconds[1], seconds[0] / seconds[1], memory / peer_memory))
    lead, gain, share = (statistics.median(column) for column in zip(*samples, strict=True))
    print(f"| {name} | {int(peer_nodes):,} | {lead:.1f} | {gain:.2f} | {share:.2f} |", flush=True)
    return lead, gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/rewrite-run")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run_egglog(workloads()[arguments.peer])
        return
    print(
        "| Workload | Nodes | Times egglog's speed | Gain from a second thread | Share of egglog's memory |"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            compare(name, work, arguments.program, arguments.repeats, Path(folder))
            for name, work in workloads().items()
        ]
    lead, gain = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    print(f"| geometric mean | | {lead:.1f} | {gain:.2f} | |")


if __name__ == "__main__":
    main()
