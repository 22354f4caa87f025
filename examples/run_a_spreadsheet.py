"""Run the scenes of a spreadsheet, and read the results.

python examples/run_a_spreadsheet.py [MODEL]
"""

import sys

import pragmeter

result = pragmeter.run(
    stages=["parse", "utterances", "score_llm", "score_rsa", "correlate"],
    settings={
        "corpus.path": "data/examples/animals.csv",
        "model": sys.argv[1] if sys.argv[1:] else "smollm2-135m",
        "utterances.sources": ["logic"],  # no beam search, which takes most of a run's time
    },
    out="runs/animals",
)
print(result)

# Later, or in another program:
result = pragmeter.read("runs/animals")
print(result.metrics["profile"]["overspecified"])
print(result.table("conditions").query("measure == 'overspecified'"))
