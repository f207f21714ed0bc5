"""A finished run, and how it reads."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..analysis.findings import Audit
from ..certificate import Certificate
from ..markup import aligned, percent, shorten
from ..plugins import plugin_flags
from ..run_folder import AUDIT, EXAMPLES, PICTURE, PREDICTIONS, RESULTS, RunFolder
from ..settings import Settings


@dataclass(frozen=True)
class Run:
    """`results` is the content of `all_results.json`. Printing a run gives its summary."""

    output_dir: Path
    settings: Settings = field(repr=False)
    results: dict[str, Any]
    examples: dict[str, list[dict[str, Any]]] = field(repr=False)

    @classmethod
    def read(cls, folder: RunFolder, settings: Settings | None = None) -> Self:
        settings = settings or folder.settings()
        if not (settings and folder.finished):
            raise ValueError(f"there is no finished run at {folder.path}")
        try:
            folder.require_whole()
            run = cls(folder.path, settings, folder.read_json(RESULTS), folder.read_json(EXAMPLES))
            str(run)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = (
                error if isinstance(error, ValueError) else f"{folder.path} is damaged: {error!r}"
            )
            raise ValueError(
                f"{cause}. To write the run's files again from its last checkpoint, "
                f"delete its {RESULTS} and repeat the training command"
            ) from None
        return run

    def __str__(self) -> str:
        lines = [self.headline(), "", aligned(self.table(self.settings.given))]
        if audit := self.audit():
            lines += ["", audit.verdict()]
        for remark in self.remarks():
            lines += ["", remark]
        if (as_padded := self.results.get("train_exact_match_as_padded")) is not None:
            lines += ["", f"Padded as in training, it gets {as_padded:.2%} of the training rows."]
        if certificate := self.certificate():
            lines += ["", str(certificate)]
        for title, rows in self.examples.items():
            examples = [f"  {describe_example(row)}" for row in rows]
            lines += ["", title.capitalize(), *(examples or ["  none"])]
        right = [f"{row['a']}+{row['b']}" for row in self.examples["predictions"] if row["correct"]]
        words = [str(self.output_dir), [*right, "1+2"][0]]
        lines += [
            "",
            f"Files in {self.output_dir}: the model, recipe.yaml, {RESULTS}, {PREDICTIONS}"
            + (f", {PICTURE}" if self.picture else ""),
            f"Try: addition predict {shlex.join([*words, *plugin_flags(self.settings)])}",
        ]
        return "\n".join(lines)

    def remarks(self) -> list[str]:
        """What a reader of the scores must know."""
        counted = {
            "test_rows_left_out": "are also in the training file, and are left out of the score",
            "test_rows_in_pretraining": "trained the run that this one started from",
        }
        return [
            f"{self.results[key]:,} of the test rows {remark}."
            for key, remark in counted.items()
            if self.results.get(key)
        ]

    def audit(self) -> Audit | None:
        folder = RunFolder(self.output_dir)
        return Audit.from_json(folder.read_json(AUDIT)) if (folder.path / AUDIT).is_file() else None

    @property
    def picture(self) -> Path | None:
        """The main picture: the map of right and wrong answers, or accuracy by length."""
        return path if (path := self.output_dir / PICTURE).is_file() else None

    def certificate(self) -> Certificate | None:
        return Certificate.saved_in(RunFolder(self.output_dir))

    def architecture(self) -> str:
        name = self.settings.architecture
        return Path(self.settings.pretrained or {"gpt2": "GPT-2", "t5": "T5"}.get(name, name)).name

    def headline(self) -> str:
        faults = self.settings.padding_faults
        kind = "Aided" if self.settings.aids() else "Stock"
        tokenizer = "its own" if self.settings.pretrained else f"the {self.settings.tokenizer}"
        kind = "Fine-tuned" if self.settings.pretrained else kind
        return (
            f"{kind} {self.architecture()} with {self.results['parameters']:,} parameters and "
            f"{tokenizer} tokenizer, trained for {self.results['steps']:,} steps "
            f"in {self.results['train_seconds']:.0f} s."
            + ("" if faults == "none" else f" Deliberate padding faults: {faults}.")
        )

    def scores(self) -> dict[str, dict[str, Any]]:
        """Of each split, and then of the parts of the test split."""
        keys = ("exact_match", "correct", "samples")
        splits = [s for s in ("train", "validation", "test") if f"{s}_samples" in self.results]
        scores = {s: {key: self.results[f"{s}_{key}"] for key in keys} for s in splits}
        if len(parts := self.results.get("test_by_coverage", {})) > 1:
            scores |= {f"test, {part}": score for part, score in parts.items()}
        for digits, score in self.results.get("test_by_digits", {}).items():
            scores[f"test, length {int(digits):,}"] = score
        return scores

    def table(self, given: str) -> list[list[str]]:
        rows = [
            [
                name,
                percent(score["exact_match"]),
                f"{score['correct']:,}/{score['samples']:,}",
                given,
            ]
            for name, score in self.scores().items()
        ]
        return [["split", "exact match", "right", "given"], *rows]


def describe_example(row: dict[str, Any]) -> str:
    row = {key: shorten(value) if isinstance(value, str) else value for key, value in row.items()}
    equation = f"{row['a']}+{row['b']}={row['prediction'] or '?'}"
    if row["correct"]:
        verdict = "right"
    elif row["output"] is None:
        verdict = "beyond this model"
    else:
        verdict = f"wrong, it is {row['sum']}"
        if row["prediction"] is None:
            verdict += f"; the model wrote {row['output']}"
    return f"{equation:14} {verdict}"
