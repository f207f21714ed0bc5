"""Every setting of an experiment: its default, its bounds and its line of help."""

import dataclasses
import difflib
import json
import os
import re
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator
from pydantic.dataclasses import dataclass

from addition_dataset.rule import MAX_SEED, EndlessRule, SplitRule
from addition_dataset.splits import DATASETS, split_rule

MAX_COUNT = 10**9
MAX_BATCH = 2**16
MAX_LAYERS = 128
# The name of the tokenizer that a pretrained model brings along.
PRETRAINED = "pretrained"


def _setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default=default, description=description, **bounds)


@dataclass(config=ConfigDict(extra="forbid", allow_inf_nan=False))
class Settings:
    """The defaults are the plain baseline. Names follow `GPT2Config` and `TrainingArguments`."""

    given: str = _setting("", "built-in knowledge; the aids' names if unset", max_length=200)

    # Split
    dataset: str = _setting("two_digit", ", ".join(DATASETS))
    data: str | None = _setting(None, "your file of problems, or a folder with train and test")
    test_data: str | None = _setting(None, "your test file; a tenth of data is held out if unset")
    limit: int | None = _setting(None, "every sum is below this; the dataset's own if unset")
    train_bound: int | None = _setting(None, "largest training operand; half the limit if unset")
    digits: int | None = _setting(None, "longest operand of the random datasets; 3 if unset")
    train_digits: int | None = _setting(None, "for lengths: longest training operand; 3 if unset")
    test_digits: tuple[int, ...] | None = _setting(None, "test lengths; the next three if unset")
    train_size: int | None = _setting(None, "training rows, where the dataset draws them")
    test_size: int | None = _setting(None, "test rows; for lengths, of each length")
    validation_size: int | None = _setting(None, "rows like the training rows, never trained on")
    hold_out_swapped: bool | None = _setting(None, "keep b+a out of training too; true if unset")
    held_numbers: int | None = _setting(None, "how many numbers are held out; a tenth if unset")
    held_digit: int | None = _setting(None, "the digit that is held out; 5 if unset")
    held_place: int | None = _setting(None, "its place, where the units are 1; 1 if unset")
    held_chain: int | None = _setting(None, "shortest held-out run of carries; digits if unset")
    split_seed: int = _setting(0, "seed for the choice of rows", ge=0, le=MAX_SEED)
    stream: bool = _setting(False, "for lengths: train on fresh rows at every step")

    # Format and tokenizer
    format: str = _setting("plain", "how a sum is spelled; see docs/tokenizers.md")
    tokenizer: str = _setting("digit", "digit, number or group")
    group_size: int = _setting(3, "for group: digits in a token", ge=1, le=5)
    group_from: Literal["left", "right"] = _setting("right", "for group: left or right")

    # Model
    pretrained: str | None = _setting(None, "fine-tune this folder or Hub model")
    architecture: str = _setting("gpt2", "a model_type of transformers, such as llama or t5")
    config_overrides: str | None = _setting(None, "more of its config, as a JSON object")
    n_layer: int = _setting(2, "transformer blocks", ge=1, le=MAX_LAYERS)
    n_embd: int = _setting(64, "width", ge=1, le=16_384)
    n_head: int = _setting(4, "attention heads; must divide the width", ge=1)
    n_positions: int = _setting(
        32, "longest sequence, or places if coupled or abacus", ge=1, le=2**20
    )
    vocab_size: int | None = _setting(
        None, "embeddings; the tokenizer's size if unset", ge=1, le=MAX_COUNT
    )
    dropout: float = _setting(0.0, "on embeddings, attention and residuals", ge=0, lt=1)
    activation_function: str = _setting("gelu", "where the architecture has this option")
    initializer_range: float = _setting(0.02, "standard deviation of fresh weights", gt=0)

    # Aids. With none of them, the model is a stock GPT-2.
    positions: str = _setting("learned", "learned, none, coupled, abacus or window")
    roles: bool = _setting(False, "tokens from = on have position embeddings of their own")
    number_line: bool = _setting(False, "embed the values along one learned line")
    linear_attention_input: bool = _setting(False, "no LayerNorm before attention")
    distance_head: bool = _setting(False, "write the value nearest to one output number")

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
    warmup_steps: int = _setting(
        50, "steps of rising learning rate; `constant` has none", ge=0, le=MAX_COUNT
    )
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
    report_to: str = _setting("none", "the Trainer's loggers, such as tensorboard")
    output_dir: Path | None = _setting(None, "the run folder; under runs/ if unset")
    push_to_hub: bool = _setting(False, "publish the finished run")
    hub_model_id: str | None = _setting(None, "owner/name; the run folder's name if unset")
    hub_private_repo: bool = _setting(False, "publish to a private repository only")

    @field_validator("output_dir")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on ~typo)

    @field_validator("data", "test_data", "pretrained", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("test_digits", mode="before")
    @classmethod
    def _read_lengths(cls, value: Any) -> Any:
        return read_lengths(value) if isinstance(value, str | int) else value

    @field_validator("config_overrides", mode="before")
    @classmethod
    def _read_overrides(cls, value: Any) -> str | None:
        try:
            values = json.loads(value) if isinstance(value, str) else value
            return json.dumps(dict(**values), sort_keys=True) if value else None
        except (ValueError, TypeError):
            raise ValueError(
                f'config_overrides takes JSON such as {{"n_inner": 32}}, not {reprlib.repr(value)}'
            ) from None

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        rule = self.split_rule()
        vars(self).update({k: v for k, v in dataclasses.asdict(rule).items() if k in SPLIT_OPTIONS})
        if self.pretrained:
            self._require_no_own_model()
            self.tokenizer = PRETRAINED
        self.given = self.given or self._describe_aids()
        if (self.max_steps is None) == (self.num_train_epochs is None):
            raise ValueError("set exactly one of max_steps and num_train_epochs")
        if self.n_embd % self.n_head:
            raise ValueError(f"n_head {self.n_head} does not divide n_embd {self.n_embd}")
        if self.bf16 and self.fp16:
            raise ValueError("set at most one of bf16 and fp16")
        if self.architecture != "gpt2" and (self.aids() or self.padding_faults != "none"):
            raise ValueError(f"aids and padding_faults are for gpt2, not {self.architecture}")
        if self.stream and not isinstance(rule, EndlessRule):
            raise ValueError(f"the dataset {self.dataset} is finite, and has no stream")
        if self.stream and self.max_steps is None:
            raise ValueError("a stream has no epochs; set max_steps")
        if self.padding_faults != "none" and (self.stream or self.aids()):
            raise ValueError("padding_faults needs a stock GPT-2 and a fixed training split")
        return self

    def _require_no_own_model(self) -> None:
        for name in MODEL_OPTIONS:
            if getattr(self, name) not in (FIELDS[name].default, PRETRAINED):
                raise ValueError(f"{name} is for a model trained from scratch, not with pretrained")

    def split_options(self) -> dict[str, Any]:
        """The arguments of `addition_dataset.load`."""
        return {"name": self.dataset} | {name: getattr(self, name) for name in SPLIT_OPTIONS}

    def split_rule(self) -> SplitRule:
        return split_rule(**self.split_options())

    def aids(self) -> dict[str, Any]:
        """The aids that are turned on, as `AdditionConfig` takes them."""
        values = {name: getattr(self, name) for name in AIDS}
        return {name: value for name, value in values.items() if value != FIELDS[name].default}

    def _describe_aids(self) -> str:
        names = ["pretraining"] if self.pretrained else []
        names += [] if self.format == "plain" else [f"{self.format} format"]
        for name, value in self.aids().items():
            names.append(name.replace("_", " ") if value is True else f"{name}: {value}")
        return ", ".join(names) or "nothing"

    def changes_from(self, other: "Settings") -> dict[str, Any]:
        """The settings that make this a different run, with their values here."""
        return {
            name: value
            for name, value in dataclasses.asdict(self).items()
            if value != getattr(other, name) and name not in FREE_TO_CHANGE
        }


FIELDS = Settings.__pydantic_fields__  # type: ignore[attr-defined]

_NAMES = list(FIELDS)
RULE_OPTIONS = tuple(_NAMES[_NAMES.index("dataset") + 1 : _NAMES.index("split_seed")])
SPLIT_OPTIONS = (*RULE_OPTIONS, "split_seed")
AIDS = ("positions", "roles", "number_line", "linear_attention_input", "distance_head")
# What a pretrained model has settled already.
MODEL_OPTIONS = (
    *_NAMES[_NAMES.index("tokenizer") : _NAMES.index("pretrained")],
    *_NAMES[_NAMES.index("architecture") : _NAMES.index("dropout")],
    *("activation_function", "initializer_range", "padding_faults", *AIDS),
)

# Where a run goes is not saved with it: a repeat must not overwrite the original.
DESTINATIONS = {"output_dir", "report_to", "push_to_hub", "hub_model_id", "hub_private_repo"}
# These alter neither the weights nor the history, so a run can resume with other values.
FREE_TO_CHANGE = {*DESTINATIONS, "disable_tqdm", "per_device_eval_batch_size"}


def read_lengths(text: str | int) -> list[int]:
    """`10 100` or `10,100`. A leading zero is refused, because 1,000 is not two lengths."""
    words = str(text).replace(",", " ").split()
    if not all(re.fullmatch("[1-9][0-9]{0,17}", word) for word in words):
        raise ValueError(f"test_digits takes lengths such as 10 100 1000, not {reprlib.repr(text)}")
    return [int(word) for word in words]


def require_known(kind: str, name: str, known: Iterable[str]) -> None:
    """Refuse a name that is not among `known`, and suggest the nearest one."""
    names = list(known)
    if name.lstrip("-") in ("token", "hub_token"):
        raise ValueError(f"{name} would get saved or logged; run `hf auth login` or set HF_TOKEN")
    if name == "plugin" and kind == "setting":
        raise ValueError("a recipe may not run code; name the file with --plugin")
    if name not in names:
        nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)[0]
        raise ValueError(f"unknown {kind} {reprlib.repr(name)}; the nearest is {nearest!r}")
