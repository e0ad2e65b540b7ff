"""Finds the ten best of the nodes in a CSV file. Prints the median seconds, the number of matches and the ten names."""

import statistics
import sys
import time
from collections.abc import Callable

Answer = tuple[int, list[str]]
MEMORY = 256 << 30
CARD_MEMORY = 40 * 10**9


def polars(path: str) -> list[Callable[[], Answer]]:
    import polars as pl

    texts = {"system": pl.Categorical, "arch": pl.Categorical}
    nodes = pl.read_csv(path, schema_overrides=texts).sort("name").rechunk()
    clauses = [
        pl.col("cpus") >= 32,
        pl.col("memory") >= MEMORY,
        pl.col("system") == "LINUX",
        pl.col("arch") == "X86_64",
        pl.col("card") >= CARD_MEMORY,
    ]

    def best(found: pl.DataFrame) -> Answer:
        ten = found.top_k(10, by=["memory", "name"], reverse=[False, True])
        return found.height, ten.sort(["memory", "name"], descending=[True, False])["name"].to_list()

    def by_threshold(found: pl.DataFrame) -> Answer:
        tied = found.filter(pl.col("memory") >= found["memory"].top_k(10).min())
        return found.height, tied.sort("memory", descending=True, maintain_order=True)["name"].head(10).to_list()

    def matches() -> pl.DataFrame:
        return nodes.lazy().filter(clauses).select("name", "memory").collect()

    return [lambda: best(matches()), lambda: by_threshold(matches())]


def duckdb(path: str) -> list[Callable[[], Answer]]:
    import duckdb

    database = duckdb.connect()
    database.execute(
        """CREATE TABLE nodes AS SELECT * REPLACE (
               system::ENUM('LINUX', 'OTHER') AS system, arch::ENUM('X86_64', 'OTHER') AS arch
           ) FROM read_csv(?) ORDER BY name""",
        [path],
    )
    database.execute(
        f"""PREPARE best AS SELECT count(*), min_by(name, (-memory, name), 10) FROM nodes
            WHERE cpus >= 32 AND memory >= {MEMORY} AND system = 'LINUX' AND arch = 'X86_64' AND card >= {CARD_MEMORY}"""
    )
    return [lambda: database.execute("EXECUTE best").fetchall()[0]]


def median_seconds(query: Callable[[], Answer]) -> float:
    times = []
    for _ in range(501):
        started = time.perf_counter()
        query()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


# Where there are several ways to write the query, the fastest counts.
queries = {"polars": polars, "duckdb": duckdb}[sys.argv[1]](sys.argv[2])
seconds, (count, names) = min((median_seconds(query), query()) for query in queries)
print(seconds, count, *names)
