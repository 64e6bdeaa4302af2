"""Saturates terms with rewrite-run and with egglog, and compares sizes, times and memory.

usage: python tools/bench/engine/saturation.py [--repeats N] [WORKLOAD]...

rewrite-run takes each workload in two forms. In the typed form, as in the standard rules, every op has a
signature and an attribute, and every rule has a guard. In the plain form there are none of these. egglog
takes only the plain form, and all three e-graphs must have the same number of nodes.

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
from typing import NamedTuple

# A leaf is a number, a variable of a rule or a graph is a name, and the rest are (op, *operands).
Term = int | str | tuple["Term", ...]
Rule = tuple[Term, Term]

FORMS = ["typed", "plain"]
OPS = {"plus": 2, "times": 2, "flip": 1, "soft": 1, "ramp": 1, "fused": 3, "fused_ramp": 3}

# Every term of the typed form has this type, so the guard holds, but each match must be shown to meet it.
TYPE = "f32[batch, 16]"
GUARD = "when is_float(element(a)) and shape(a) == shape(b)"


@dataclass
class Workload:
    rules: list[Rule]
    term: Term  # If there are layers, one of them: it reads "x", and its leaves are its own weights.
    iterations: int = 1000
    layers: int = 0
    shared: dict[str, Term] = field(default_factory=dict)  # Parts of a layer that it reads twice.


class Run(NamedTuple):
    seconds: float
    nodes: int
    memory: float


class Comparison(NamedTuple):
    nodes: float
    lead: float  # Over egglog, on two threads.
    gain: float  # From the second thread.
    memory_share: float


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


def op_declaration(op: str, typed: bool) -> str:
    operands = [f"{name}: T[*S]" if typed else name for name in "abc"[: OPS[op]]]
    return f"op {op}({', '.join(operands)}" + ("; saturating = false) -> T[*S]" if typed else ")")


def write_files(work: Workload, typed: bool, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    ops = [op_declaration(op, typed) for op in OPS]
    guard = GUARD if typed else ""
    rules = [
        f"rule r{i}: {ours(left)} {guard} => {ours(right)}" for i, (left, right) in enumerate(work.rules)
    ]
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
    if typed:
        inputs = [f"{name}: {TYPE}" for name in inputs]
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


def run_ours(work: Workload, program: str, threads: int, folder: Path) -> Run:
    command = [program, f"{folder}/work.ir", "-o", f"{folder}/out.ir", "--report", f"{folder}/report.json"]
    command += ["--rules", f"{folder}/work.rules", "--target", "terms", "-j", str(threads)]
    command += ["--max-nodes", "20000000", "--max-iterations", str(work.iterations)]
    memory = measure(command)[1]
    phase = json.loads((folder / "report.json").read_text())["phases"][0]
    return Run(phase["seconds"], phase["iterations"][-1]["nodes"], memory)


def run_peer(name: str) -> Run:
    output, memory = measure([sys.executable, __file__, "--peer", name])
    seconds, nodes = output.split()[-2:]
    return Run(float(seconds), int(nodes), memory)


def compare(name: str, work: Workload, program: str, repeats: int, folder: Path) -> dict[str, Comparison]:
    """The medians for each form."""
    for form in FORMS:
        write_files(work, form == "typed", folder / form)
    samples: dict[str, list[Comparison]] = {form: [] for form in FORMS}
    for _ in range(repeats):
        peer = run_peer(name)
        for form in FORMS:
            one, two = (run_ours(work, program, threads, folder / form) for threads in (1, 2))
            if {one.nodes, two.nodes} != {peer.nodes}:
                sys.exit(
                    f"{name}, {form}: egglog has {peer.nodes} nodes, we have {one.nodes} and {two.nodes}"
                )
            lead, gain = peer.seconds / two.seconds, one.seconds / two.seconds
            samples[form].append(Comparison(peer.nodes, lead, gain, two.memory / peer.memory))
    return {form: Comparison(*map(statistics.median, zip(*samples[form], strict=True))) for form in FORMS}


def print_table(form: str, rows: dict[str, Comparison]) -> None:
    print(f"| Workload, {form} | Nodes | Times egglog's speed | Gain from a second thread ", end="")
    print("| Fraction of egglog's memory |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {row.nodes:,.0f} | {row.lead:.1f} | {row.gain:.2f} | {row.memory_share:.2f} |")
    lead = statistics.geometric_mean(row.lead for row in rows.values())
    gain = statistics.geometric_mean(row.gain for row in rows.values())
    print(f"| geometric mean | | {lead:.1f} | {gain:.2f} | |\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(workloads()))
    parser.add_argument("--program", default="build/rewrite-run")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run_egglog(workloads()[arguments.peer])
        return
    if unknown := set(arguments.workloads) - set(workloads()):
        parser.error(f"no workload named '{min(unknown)}': there are {', '.join(workloads())}")
    with tempfile.TemporaryDirectory() as folder:
        results = {
            name: compare(name, workloads()[name], arguments.program, arguments.repeats, Path(folder))
            for name in arguments.workloads
        }
    for form in FORMS:
        print_table(form, {name: result[form] for name, result in results.items()})


if __name__ == "__main__":
    main()
