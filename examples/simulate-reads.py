"""Writes a random reference to ref.fa, and paired reads with three planted variants to r1.fq and r2.fq.

Each read ends in ten bases of an adapter, which trimming has to remove. The variants are printed as in a VCF file.
"""

import random
from pathlib import Path

LENGTH = 6000
FRAGMENT = 300
ADAPTER = "AGATCGGAAG"
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def record(number: int, bases: str) -> str:
    read = bases[:90] + ADAPTER
    return f"@pair{number}\n{read}\n+\n{'I' * len(read)}\n"


def main() -> None:
    generator = random.Random(1)
    reference = "".join(generator.choice("ACGT") for _ in range(LENGTH))
    sample = list(reference)
    for position in (1000, 3000, 5000):
        sample[position - 1] = reference[position - 1].translate(COMPLEMENT)
        print("chr1", position, reference[position - 1], sample[position - 1])
    starts = [generator.randrange(LENGTH - FRAGMENT) for _ in range(1000)]
    fragments = ["".join(sample[start : start + FRAGMENT]) for start in starts]
    mates = [fragment[::-1].translate(COMPLEMENT) for fragment in fragments]
    Path("ref.fa").write_text(f">chr1\n{reference}\n")
    for name, reads in (("r1.fq", fragments), ("r2.fq", mates)):
        Path(name).write_text("".join(record(number, bases) for number, bases in enumerate(reads)))


main()
