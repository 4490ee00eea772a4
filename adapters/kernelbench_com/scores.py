"""What kernelbench.com's numbers mean, and how its home page orders the models."""

import math

from adapters.common.boards import RelativeStanding
from adapters.common.scoring import Formulas, Metric, Scoring
from manifests.canonical import Json

SOURCE = "kernelbench-com"
REPOSITORY = "https://github.com/Infatoshi/kernelbench.com"

PEAK_FRACTION = Metric("peak_fraction", "Share of peak", "fraction", higher_wins=True)
SPEEDUP = Metric("speedup", "Speed-up", "x", decimals=3, higher_wins=True)


def _summarise(fields: Json) -> str:
    labels = {"harness": "harness", "effort": "effort", "annotation_verdict": "audit"}
    return " · ".join(
        [fields["model"], *(f"{label} {fields[name]}" for name, label in labels.items() if name in fields)]
    )


SCORING = Scoring(
    measure=PEAK_FRACTION,
    other_measures=(SPEEDUP,),
    score=Metric("score", "Score", higher_wins=True),
    score_varies=True,
    columns=(Metric("score", "Score", higher_wins=True), Metric("harness", "Harness"), Metric("effort", "Effort")),
    explanation="The entrants are AI models, and higher wins. In hard and cuda, the score is throughput as a share "
    "of a ceiling, which it can pass. In mega, it is a speed-up over PyTorch. Scores compare only on one problem and "
    "GPU. Models that the site has retired are kept, so a rank can be lower here than there.",
    people="model",
    versions="environment",
    summarise=_summarise,
    footnote=lambda records, retrieved: (
        "kernelbench.com's results are Copyright (c) 2026 Elliot Arledge, under the MIT License "
        f"({REPOSITORY}/blob/master/benchmarks/hard/LICENSE), whose notice must go with any copy."
    ),
    formulas=Formulas(
        standing=RelativeStanding(
            "Share of best",
            points=lambda score, leader: score / leader,
            total=lambda shares, problems: math.fsum(shares) / problems,  # a problem not entered counts 0
        )
    ),
)
