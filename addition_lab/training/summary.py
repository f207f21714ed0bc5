"""A finished run, and how it reads: in the terminal and as a model card."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..run_folder import PREDICTIONS, RESULTS
from ..settings import Settings

CARD = """\
---
library_name: transformers
pipeline_tag: text-generation
tags:
- addition-lab
---

# A GPT-2 trained from scratch to add

{headline}
Every sum is below {settings.limit}. Training saw operands up to {settings.train_bound}, and every
test sum has a larger one. Accuracy is exact match of greedy decoding, on every row.

{table}

```python
from transformers import pipeline

pipeline("text-generation", model=".")("1+2=")  # from this folder
```

`addition train --recipe recipe.yaml` repeats the run.
"""


@dataclass(frozen=True)
class Run:
    """`results` is the content of `all_results.json`. Printing a run gives its summary."""

    output_dir: Path
    settings: Settings = field(repr=False)
    results: dict[str, Any]
    examples: dict[str, list[dict[str, Any]]] = field(repr=False)

    def __str__(self) -> str:
        table = self._table(self.settings.given)
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [self._headline(), ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        if (aligned := self.results.get("train_exact_match_as_padded")) is not None:
            lines += ["", f"Padded as in training, it gets {aligned:.2%} of the training rows."]
        for title, rows in self.examples.items():
            lines += ["", title.capitalize(), *([_example(row) for row in rows] or ["  none"])]
        lines += [
            "",
            f"Files in {self.output_dir}: the model, recipe.yaml, {RESULTS}, {PREDICTIONS}",
            f"Try: addition predict {shlex.quote(str(self.output_dir))} 12+3",
        ]
        return "\n".join(lines)

    def card(self) -> str:
        # The recipe's author wrote this cell: no markup, and no way out of the table.
        given = re.sub(r"[^\w ,-]|_", lambda match: f"&#{ord(match[0])};", self.settings.given)
        header, *rows = self._table(given)
        table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * 4, *rows])
        return CARD.format(headline=self._headline(), settings=self.settings, table=table)

    def _headline(self) -> str:
        faults = self.settings.padding_faults
        return (
            f"GPT-2 with {self.results['parameters']:,} parameters and the "
            f"{self.settings.tokenizer} tokenizer, trained for {self.results['steps']:,} steps "
            f"in {self.results['train_seconds']:.0f} s."
            + ("" if faults == "none" else f" Deliberate padding faults: {faults}.")
        )

    def _table(self, given: str) -> list[list[str]]:
        rows = [["split", "exact match", "right", "given"]]
        for split in ("train", "test"):
            right = f"{self.results[f'{split}_correct']:,}/{self.results[f'{split}_samples']:,}"
            rows.append([split, f"{self.results[f'{split}_exact_match']:.2%}", right, given])
        return rows


def _example(row: dict[str, Any]) -> str:
    equation = f"{row['a']}+{row['b']}={row['prediction'] or '?'}"
    if row["correct"]:
        verdict = "right"
    elif row["output"] is None:
        verdict = "beyond this model"
    else:
        verdict = f"wrong, it is {row['sum']}"
        if row["prediction"] is None:
            verdict += f"; the model wrote {row['output']}"
    return f"  {equation:14} {verdict}"
