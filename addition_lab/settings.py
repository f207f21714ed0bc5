"""Every setting of an experiment: its default, its bounds and its line of help."""

import dataclasses
import difflib
import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.dataclasses import dataclass

from addition_dataset.splits import split_rule

MAX_SEED = 2**32 - 1
MAX_COUNT = 10**9
MAX_BATCH = 2**16


def _setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default=default, description=description, **bounds)


@dataclass(config=ConfigDict(extra="forbid", allow_inf_nan=False))
class Settings:
    """The defaults are the plain baseline. Names follow `GPT2Config` and `TrainingArguments`."""

    given: str = _setting("nothing", "built-in knowledge, for results tables", max_length=200)

    # Split
    dataset: str = _setting("two_digit", "two_digit or three_digit")
    limit: int | None = _setting(None, "every sum is below this; the dataset's own if unset")
    train_bound: int | None = _setting(None, "largest training operand; half the limit if unset")
    split_seed: int = _setting(0, "seed for the choice of rows", ge=0, le=MAX_SEED)

    # Format and tokenizer
    format: str = _setting("plain", "how a sum is spelled")
    tokenizer: str = _setting("digit", "digit or number")

    # Model
    n_layer: int = _setting(2, "transformer blocks", ge=1, le=128)
    n_embd: int = _setting(64, "width", ge=1, le=16_384)
    n_head: int = _setting(4, "attention heads; must divide the width", ge=1)
    n_positions: int = _setting(32, "longest sequence, in tokens", ge=1, le=2**20)
    vocab_size: int | None = _setting(None, "embeddings; the tokenizer's size if unset", ge=1)
    dropout: float = _setting(0.0, "on embeddings, attention and residuals", ge=0, lt=1)
    activation_function: str = _setting("gelu", "any that transformers knows by name")
    initializer_range: float = _setting(0.02, "standard deviation of fresh weights", gt=0)

    # Training
    seed: int = _setting(0, "seed for weights, batch order and dropout", ge=0, le=MAX_SEED)
    max_steps: int | None = _setting(1500, "budget in optimizer steps", ge=1, le=MAX_COUNT)
    num_train_epochs: float | None = _setting(None, "budget in epochs", gt=0, le=MAX_COUNT)
    per_device_train_batch_size: int = _setting(128, "rows per batch", ge=1, le=MAX_BATCH)
    gradient_accumulation_steps: int = _setting(1, "batches per step", ge=1, le=MAX_BATCH)
    dataloader_drop_last: bool = _setting(False, "skip each epoch's last, short batch")
    learning_rate: float = _setting(3e-3, "peak learning rate of AdamW", gt=0)
    lr_scheduler_type: Literal["cosine", "linear", "constant", "constant_with_warmup"] = _setting(
        "cosine", "cosine, linear, constant or constant_with_warmup"
    )
    warmup_steps: int = _setting(50, "steps of rising learning rate; `constant` has none", ge=0)
    weight_decay: float = _setting(0.1, "of AdamW", ge=0)
    adam_beta1: float = _setting(0.9, "of AdamW", ge=0, lt=1)
    adam_beta2: float = _setting(0.98, "of AdamW", ge=0, lt=1)
    max_grad_norm: float = _setting(1.0, "gradient clipping; 0 turns it off", ge=0)
    padding_faults: Literal["none", "positions", "labels", "both"] = _setting(
        "none", "repeat the article's padding faults: none, positions, labels or both"
    )
    use_cpu: bool = _setting(False, "train on the CPU even if there is a GPU")
    bf16: bool | None = _setting(None, "mixed precision; the GPU decides if fp16 is unset too")
    fp16: bool | None = _setting(None, "mixed precision; the GPU decides if bf16 is unset too")

    # Bookkeeping
    logging_steps: int = _setting(50, "steps between records of the loss", ge=1)
    eval_steps: int = _setting(250, "steps between evaluations", ge=1)
    eval_samples: int = _setting(500, "rows per split in those; the final score has all", ge=1)
    per_device_eval_batch_size: int = _setting(1024, "rows decoded at once", ge=1, le=MAX_BATCH)
    save_steps: int = _setting(250, "steps between checkpoints", ge=1)
    # With one, a kill during a save could leave no whole checkpoint.
    save_total_limit: int = _setting(2, "checkpoints kept, at least 2", ge=2)
    disable_tqdm: bool = _setting(False, "hide the progress bars")
    output_dir: Path | None = _setting(None, "the run folder; under runs/ if unset")

    @field_validator("output_dir")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on ~typo)

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        rule = split_rule(self.dataset, limit=self.limit, train_bound=self.train_bound)
        self.limit, self.train_bound = rule.limit, rule.train_bound
        if (self.max_steps is None) == (self.num_train_epochs is None):
            raise ValueError("set exactly one of max_steps and num_train_epochs")
        if self.n_embd % self.n_head:
            raise ValueError(f"n_head {self.n_head} does not divide n_embd {self.n_embd}")
        if self.bf16 and self.fp16:
            raise ValueError("set at most one of bf16 and fp16")
        return self

    def split_options(self) -> dict[str, Any]:
        """The arguments of `addition_dataset.load`."""
        return {"name": self.dataset, "limit": self.limit, "train_bound": self.train_bound}

    def changes_from(self, other: "Settings") -> dict[str, Any]:
        """The settings that make this a different run, with their values here."""
        return {
            name: value
            for name, value in dataclasses.asdict(self).items()
            if value != getattr(other, name) and name not in FREE_TO_CHANGE
        }


FIELDS = Settings.__pydantic_fields__  # type: ignore[attr-defined]

# These alter neither the weights nor the history, so a run can resume with other values.
FREE_TO_CHANGE = {"output_dir", "disable_tqdm", "per_device_eval_batch_size"}

# A layer that names a setting unsets these in the layers below, which would else overrule it.
SUPERSEDES = {
    "dataset": ("limit", "train_bound"),
    "limit": ("train_bound",),
    "max_steps": ("num_train_epochs",),
    "num_train_epochs": ("max_steps",),
    "bf16": ("fp16",),
    "fp16": ("bf16",),
}


def layered(*layers: Mapping[str, Any]) -> Settings:
    """The defaults, overridden by each layer in turn. Values may be text, as flags give them."""
    values: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            require_known("setting", name, FIELDS)
            if value is not None:
                values |= dict.fromkeys(SUPERSEDES.get(name, ()))
        values |= layer
    try:
        return Settings(**values)
    except ValidationError as error:
        raise ValueError("; ".join(map(_explain, error.errors()))) from None


def _explain(error: Mapping[str, Any]) -> str:
    if not error["loc"]:
        return str(error["ctx"]["error"])
    reason = error["msg"].removeprefix("Input ")
    return f"{error['loc'][0]} {reason} (got {reprlib.repr(error['input'])})"


def require_known(kind: str, name: str, known: Iterable[str]) -> None:
    """Refuse a name that is not among `known`, and suggest the nearest one."""
    names = list(known)
    if name not in names:
        nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)[0]
        raise ValueError(f"unknown {kind} {reprlib.repr(name)}; the nearest is {nearest!r}")
