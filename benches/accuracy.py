"""Score `ascq run slow-card` on seeded random clusters, against the truth that the simulator records.

Prints Markdown, and ends with status 1 if a target is missed. docs/simulator.md explains the scoring.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import common
import vendor

# A fault that costs less of the step than this may be reported or not.
MUST_FIND_SHARE = 0.04
COST_TOLERANCE = 0.10
VERDICT_TARGET = 0.95
COST_TARGET = 0.80
REPLAY_TOLERANCE = 0.01
WORKLOADS = ["pipeline", "interleaved", "fsdp", "moe", "ring", "decode", "rollout"]
REPLAY_ERROR = (
    "SELECT max(p['error']) AS error "
    "FROM (SELECT price_fixes(track, 'none', 0, 'scale', rank, NULL, 1, NULL, NULL) OVER () AS p FROM _model)"
)

Row = dict[str, Any]
Verdict = tuple[str, tuple[int, ...], str, str]


def verdict(row: Row) -> Verdict:
    return row["scope"], tuple(row["ranks"] or ()), row["cause"], row["reason"]


def answers(reported: Row, expected: Row) -> bool:
    return verdict(reported) in [verdict(right) for right in [expected, *expected["alternatives"]]]


@dataclass(frozen=True)
class Cluster:
    """One seed's truth, and what was said of it."""

    seed: int
    truth: Row
    reported: list[Row]
    failure: str | None
    # The vendor's votes, where it was run.
    votes: list[int] | None
    replay_error: float

    @property
    def workload(self) -> str:
        return str(self.truth["scenario"]["job"]["workload"])

    @property
    def expected(self) -> list[Row]:
        return list(self.truth["findings"])

    @property
    def required(self) -> list[Row]:
        return [row for row in self.expected if row["share_of_step"] >= MUST_FIND_SHARE]

    @property
    def is_healthy(self) -> bool:
        return bool(self.truth["healthy"])

    @property
    def is_faulty(self) -> bool:
        """It has a fault that must be found."""
        return any(row["scope"] != "stage" for row in self.required)

    @property
    def is_right(self) -> bool:
        """Every finding that must be made is made, and no other but those that are true."""
        found = all(any(answers(said, row) for said in self.reported) for row in self.required)
        return self.failure is None and found and not self.wrong

    @property
    def wrong(self) -> list[Row]:
        def is_true(said: Row) -> bool:
            is_background = said["scope"] in ("cluster", "stage") and said["cause"] in self.truth["background"]
            return is_background or any(answers(said, row) for row in self.expected)

        return [said for said in self.reported if not is_true(said)]

    @property
    def cost_is_far_off(self) -> bool:
        """By a factor of two, and not marked as a bound."""
        is_bound = any(said["is_upper_bound"] for said in self.reported)
        return self.cost_error is not None and not -0.5 < self.cost_error < 1 and not (is_bound and self.cost_error > 0)

    @property
    def blamed(self) -> list[Row]:
        return [row for row in self.reported if row["scope"] in ("rank", "link")]

    @property
    def is_priced(self) -> bool:
        """It has a single fault, so its cost is scored."""
        return self.is_faulty and len(self.expected) == 1

    @property
    def cost_error(self) -> float | None:
        """The relative error of a single fault's cost; None if the fault was not found or not priced."""
        for said in self.reported:
            if answers(said, self.expected[0]) and said["lost_ms_per_step"] is not None:
                return float(said["lost_ms_per_step"] / self.expected[0]["lost_ms_per_step"] - 1)
        return None

    @property
    def cost_is_right(self) -> bool:
        return self.cost_error is not None and abs(self.cost_error) <= COST_TOLERANCE

    def fault_label(self) -> str:
        faults = [fault for row in self.expected if row["scope"] != "stage" for fault in row["faults"]]
        if not faults:
            return "healthy, uneven stages" if self.expected else "healthy"
        if not self.is_faulty:
            return f"fault under {MUST_FIND_SHARE:.0%}"
        if len(faults) > 1:
            return "two faults"
        if any(row["reason"] == "not_captured" for row in self.expected):
            return "culprit not captured"
        kind, _, settings = faults[0].partition(":")
        variants = {"rank=moving": "moving", "host=": "whole host", "+": "two cards", "step=": "one step"}
        variants = {"rank=": "one card"} if kind == "degraded_link" else variants
        return ", ".join([kind, *(label for mark, label in variants.items() if mark in settings)])

    def conditions(self) -> list[str]:
        job, capture = self.truth["scenario"]["job"], self.truth["scenario"]["capture"]
        present = {
            f"workload {self.workload}": True,
            "lengths vary": job["length_spread"],
            "fused": job["fused"] and self.workload in ("moe", "decode"),
            f"export {capture['export']}": True,
            "level 0": capture["level"] == 0,
            "sample of ranks": capture["sample"],
            "clock skew": capture["clock_skew_ms"],
            "no metadata": capture["no_metadata"],
            "sequence drift": capture["sequence_drift"],
            "overlap": job["overlap"] and job["dp"] > 1,
            f"pipeline, {job['p2p']}": job["pp"] > 1,
            "one step": job["steps"] == 1,
        }
        return [name for name, holds in present.items() if holds]


def examine(workload: str, seed: int, args: argparse.Namespace, ascq: Path, python: Path | None) -> Cluster:
    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        flags: common.Command = ["--random", "--workload", workload, "--seed", seed, "--max-ranks", args.max_ranks]
        data = common.simulated(ascq, (args.keep or Path(scratch)) / f"{workload}-{seed}", flags)
        truth = json.loads((data / "truth.json").read_text())
        queries = ["--queries", args.queries] if args.queries else []
        run = common.measure([ascq, "run", "slow-card", data, "--json", *queries], check=False)
        failure = f"status {run.status}: {' '.join(run.stderr.split())[:200]}" if run.status else None
        replay = common.measure([ascq, "sql", REPLAY_ERROR, data, "--json", *queries], check=False)
        error = 1.0 if replay.status else json.loads(replay.stdout)[0]["error"]
        has_database = truth["scenario"]["capture"]["export"] != "text"
        in_sample = seed < args.first_seed + args.peer_count
        votes = vendor.slow_rank_votes(python, data)[1] if python and has_database and in_sample else None
    cluster = Cluster(seed, truth, [] if failure else json.loads(run.stdout)["findings"], failure, votes, error)
    common.note(f"{workload} {seed}: {cluster.fault_label()}: {'right' if cluster.is_right else 'WRONG'}")
    return cluster


def tally(outcomes: Iterable[bool]) -> str:
    results = list(outcomes)
    return f"{sum(results)}/{len(results)} ({sum(results) / len(results):.0%})" if results else "-"


def print_targets(clusters: Sequence[Cluster]) -> bool:
    verdicts = [cluster.is_right for cluster in clusters if cluster.is_faulty]
    unblamed = [not cluster.blamed and not cluster.failure for cluster in clusters if cluster.is_healthy]
    costs = [cluster.cost_is_right for cluster in clusters if cluster.is_priced]
    targets = [
        (f"Ranks, cause and reason right, where a fault costs {MUST_FIND_SHARE:.0%} or more", verdicts, VERDICT_TARGET),
        ("Healthy clusters with no card or link blamed", unblamed, 1.0),
        (f"Cost of a single fault within {COST_TOLERANCE:.0%}", costs, COST_TARGET),
        (
            "Cost never off by a factor of two, unless a bound",
            [not c.cost_is_far_off for c in clusters if c.is_priced],
            1.0,
        ),
        (
            "No wrong finding at high confidence",
            [all(r["confidence"] != "high" for r in c.wrong) for c in clusters],
            1.0,
        ),
        (
            f"Unchanged replay within {REPLAY_TOLERANCE:.0%}",
            [c.replay_error <= REPLAY_TOLERANCE for c in clusters],
            1.0,
        ),
    ]
    met = [sum(results) >= target * len(results) for _, results, target in targets]
    rows = [
        [name, tally(results), f"{target:.0%}", "met" if is_met else "MISSED"]
        for (name, results, target), is_met in zip(targets, met, strict=True)
    ]
    common.print_table(["Measure", "Result", "Target", ""], rows)
    return all(met)


def print_totals(heading: str, clusters: Sequence[Cluster], labels: Callable[[Cluster], list[str]]) -> None:
    groups = defaultdict(list)
    for cluster in clusters:
        for label in labels(cluster):
            groups[label].append(cluster)
    rows = [
        [label, tally(c.is_right for c in group), tally(c.cost_is_right for c in group if c.is_priced)]
        for label, group in sorted(groups.items())
    ]
    common.print_table([heading, "Verdict right", "Cost right"], rows)


def print_beside_vendor(clusters: Sequence[Cluster]) -> None:
    """Only ranks are compared, since the vendor's vote gives no cause. It is told how many culprits there are."""
    on_cards: list[tuple[bool, bool]] = []
    healthy: list[tuple[bool, bool]] = []
    for cluster in clusters:
        if cluster.votes is None:
            continue
        culprits = {rank for row in cluster.required if row["scope"] == "rank" for rank in row["ranks"]}
        named = {rank for row in cluster.blamed if row["scope"] == "rank" for rank in row["ranks"] or ()}
        if culprits:
            on_cards.append((named == culprits, set(cluster.votes[: len(culprits)]) == culprits))
        elif cluster.is_healthy:
            healthy.append((not cluster.blamed and not cluster.failure, not cluster.votes))
    measures = {"Slow cards named": on_cards, "Healthy clusters with no rank named": healthy}
    rows = [[name, tally(a for a, _ in pairs), tally(b for _, b in pairs)] for name, pairs in measures.items()]
    common.print_table(["On the sample with databases", "ascq", "msprof-analyze -m slow_rank"], rows)


def describe(findings: Sequence[Row]) -> str:
    def one(row: Row) -> str:
        scope, ranks, cause, reason = verdict(row)
        named = str(list(ranks)) if len(ranks) <= 8 else f"[{ranks[0]}..{ranks[-1]}, {len(ranks)} ranks]"
        return f"{scope} {named} {cause}/{reason} {row['lost_ms_per_step'] or 0:.2f} ms"

    return "; ".join(one(row) for row in findings) or "nothing"


def print_misses(clusters: Sequence[Cluster]) -> None:
    rows = []
    for cluster in clusters:
        is_exact = cluster.replay_error <= REPLAY_TOLERANCE
        if cluster.is_right and is_exact and (not cluster.is_priced or cluster.cost_is_right):
            continue
        job, error = cluster.truth["scenario"]["job"], cluster.cost_error if cluster.is_right else None
        rows.append(
            [
                cluster.seed,
                ("verdict" if error is None else f"cost {error:+.0%}")
                + ("" if is_exact else f", replay {cluster.replay_error:.1%}"),
                f"tp{job['tp']} dp{job['dp']} pp{job['pp']}, " + ", ".join(cluster.conditions()),
                " ".join(cluster.truth["scenario"]["faults"]),
                f"{describe(cluster.expected)} of {cluster.truth['step_ms']:.0f}",
                cluster.failure or describe(cluster.reported),
            ]
        )
    if rows:
        common.print_table(["Seed", "Miss", "Cluster", "Faults", "Expected", "Reported"], rows)


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--count", type=int, default=60, help="how many clusters of each workload (default: 60)")
    flags.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS, help="default: all")
    flags.add_argument("--first-seed", type=int, default=0, help="seeds count up from this (default: 0)")
    flags.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="just these seeds")
    flags.add_argument("--max-ranks", type=int, default=256, help="the largest cluster (default: 256)")
    flags.add_argument("--peer-count", type=int, default=8, help="run the vendor on this many seeds (default: 8)")
    flags.add_argument("--queries", type=Path, metavar="DIR", help="passed to ascq, to score edited SQL")
    flags.add_argument("--keep", type=Path, metavar="DIR", help="keep the captures here, and reuse them")
    flags.add_argument("--jobs", type=int, default=2, help="clusters examined at once (default: 2)")
    args = flags.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    ascq = common.find_ascq(args.ascq)
    python = common.find_python(args.python, args.work, [vendor.PACKAGE]) if args.peer_count else None

    seeds = args.seeds or range(args.first_seed, args.first_seed + args.count)
    with ThreadPoolExecutor(args.jobs) as pool:
        cases = [(workload, seed) for workload in args.workloads for seed in seeds]
        clusters = list(pool.map(lambda case: examine(case[0], case[1], args, ascq, python), cases))

    peer = f"; {common.versions(python, [vendor.PACKAGE])}" if python else ""
    print(f"{len(clusters)} simulated clusters of up to {args.max_ranks} ranks, from seed {min(seeds)}{peer}.\n")
    print_misses(clusters)
    print_totals("Fault", clusters, lambda cluster: [cluster.fault_label()])
    print_totals("Condition", clusters, Cluster.conditions)
    if python:
        print_beside_vendor(clusters)
    sys.exit(0 if print_targets(clusters) else 1)


if __name__ == "__main__":
    main()
