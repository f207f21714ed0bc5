"""Score a model on the rows of a split."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from tqdm.auto import tqdm

from addition_dataset.problems import Problem

from .adder import Adder
from .metric import ExactMatch
from .prompted import Prompted

SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("a", "b", "sum", "output", "prediction")]
    + [("correct", pa.bool_())]
)
ROWS_AT_ONCE = 16_384


def predict_rows(
    adder: Adder | Prompted, rows: Dataset, batch_size: int, progress: str | None = None
) -> pa.Table:
    """The rows in their order, with the model's answer to each. `progress` labels a bar."""
    tables = [SCHEMA.empty_table()]
    with tqdm(total=len(rows), desc=progress, disable=not progress, leave=False, unit="row") as bar:
        # A pretrained model is slow, and its bar should still move.
        for batch in rows.iter(batch_size=ROWS_AT_ONCE if isinstance(adder, Adder) else 256):
            problems = list(map(Problem, batch["a"], batch["b"]))
            outputs, answers = zip(*adder.predict(problems, batch_size), strict=True)
            correct = [answer == total for answer, total in zip(answers, batch["sum"], strict=True)]
            columns = [batch["a"], batch["b"], batch["sum"], outputs, answers, correct]
            tables.append(pa.table(columns, schema=SCHEMA))
            bar.update(len(problems))
    return pa.concat_tables(tables)


def predict_rows_together(
    adder: Adder, rows: Dataset, batch_size: int, progress: str | None = None
) -> pa.Table:
    """`predict_rows`, shared among the ranks of a training run.

    Shares may differ in size: a data loader would even them out by repeating rows.
    """
    state = PartialState()
    start, end = (len(rows) * (state.process_index + i) // state.num_processes for i in (0, 1))
    share = rows.select(range(start, end))
    table = predict_rows(adder, share, batch_size, progress if state.is_main_process else None)
    return pa.concat_tables(gather_object([table]))


def score_by_length(predictions: pa.Table) -> dict[str, dict[str, Any]]:
    """A score for each length of the longer operand. The keys are text, as in JSON."""
    digits = pc.max_element_wise(pc.utf8_length(predictions["a"]), pc.utf8_length(predictions["b"]))
    lengths = sorted(pc.unique(digits).to_pylist())
    return {str(n): score(predictions.filter(pc.equal(digits, n))) for n in lengths}


def score(predictions: pa.Table) -> dict[str, Any]:
    """`exact_match`, `correct` and `samples` for a table from `predict_rows`."""
    return ExactMatch().compute(
        predictions=pc.fill_null(predictions["prediction"], "?").to_pylist(),
        references=predictions["sum"].to_pylist(),
    )
