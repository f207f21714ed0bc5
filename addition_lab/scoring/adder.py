"""A model with its tokenizer and format: everything between a problem and its answer."""

import os
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, GenerationConfig, PreTrainedConfig
from transformers.utils import logging

from addition_dataset.problems import Problem
from addition_tokenizers.base import AdditionTokenizer
from addition_tokenizers.formats import FORMATS
from addition_tokenizers.vocabularies import TOKENIZERS

REQUIRED_FILES = ("config.json", "model.safetensors", "tokenizer_config.json")


class Prediction(NamedTuple):
    output: str | None
    """The tokens that the model wrote, with eos if it stopped. None if it could not be asked."""
    answer: str | None
    """The number that they spell. None if they are malformed or unfinished."""


class Adder:
    def __init__(self, model: Any, tokenizer: AdditionTokenizer) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.format = FORMATS[model.config.addition_format]
        # Looked up once: as attributes of the libraries' classes, these are slow.
        self._eos_id = tokenizer.eos_token_id
        self._positions = model.config.max_position_embeddings
        # Replaces whatever a folder came with, so that decoding is always greedy. It is saved
        # too: by default `pipeline` would sample 256 tokens and run past the last position.
        model.generation_config = GenerationConfig(
            do_sample=False,
            use_cache=True,
            max_new_tokens=self._positions // 2,
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=tokenizer.pad_token_id,
        )

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: torch.device | None = None) -> Self:
        """Open a run folder or one of its checkpoints, in float32, on the GPU if there is one."""
        path = Path(folder)
        if not path.is_dir():
            raise ValueError(f"there is no run folder at {path}")
        if missing := [name for name in REQUIRED_FILES if not (path / name).is_file()]:
            raise ValueError(f"{path} is not a finished run: it has no {missing[0]}")
        config, _ = PreTrainedConfig.get_config_dict(path)
        for key, known in [("addition_format", [*FORMATS]), ("addition_tokenizer", [*TOKENIZERS])]:
            if key not in config:
                raise ValueError(f"{path} is not an addition model: its config has no {key}")
            if config[key] not in known:
                raise ValueError(f"{path} needs the {key} {config[key]!r}; upgrade addition-lab")
        try:
            with without_progress_bars():
                loaded: Any = AutoModelForCausalLM.from_pretrained(
                    path, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
                )
            tokenizer = TOKENIZERS[config["addition_tokenizer"]].from_pretrained(path)
        except (SafetensorError, RuntimeError, ValueError) as error:
            raise ValueError(f"{path} holds a damaged model: {error}") from None
        model, report = loaded
        if report["missing_keys"] or tokenizer.eos_token_id != model.config.eos_token_id:
            raise ValueError(f"the weights, config and tokenizer in {path} do not belong together")
        device = device or torch.accelerator.current_accelerator(check_available=True)
        return cls(model.to(device), tokenizer)

    def save(self, folder: Path) -> None:
        self.model.config.use_cache = True  # the Trainer turns it off
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def prompt_ids(self, problem: Problem) -> list[int]:
        """Raises if the problem is outside the vocabulary or leaves no room for its answer."""
        ids = self.tokenizer.bare_ids(self.format.prompt(*problem))
        # The last token written is never read back, so it needs no position.
        needed = len(ids) + self.format.output_budget(len(ids)) - 1
        if needed > self._positions:
            raise ValueError(
                f"{reprlib.repr(str(problem))} needs {needed:,} positions, "
                f"and the model has n_positions {self._positions:,}"
            )
        return ids

    def predict(self, problems: Sequence[Problem], batch_size: int) -> list[Prediction]:
        """Decode greedily from each prompt alone."""
        # Batching prompts of one length needs no padding and gives them one output budget,
        # so that no answer depends on its neighbours.
        by_length = defaultdict(list)
        for index, problem in enumerate(problems):
            try:
                ids = self.prompt_ids(problem)
            except ValueError:
                continue
            by_length[len(ids)].append((index, ids))

        predictions = [Prediction(None, None)] * len(problems)
        self.model.eval()
        for group in by_length.values():
            for start in range(0, len(group), batch_size):
                indices, prompts = zip(*group[start : start + batch_size], strict=True)
                for index, ids in zip(indices, self._generate(prompts), strict=True):
                    predictions[index] = self.read(ids)
        return predictions

    def _generate(self, prompts: Sequence[list[int]]) -> list[list[int]]:
        ids = torch.tensor(prompts, device=self.model.device)  # (batch, tokens)
        written = self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=self.format.output_budget(ids.shape[1]),
            # Fills the rows that have stopped. With pads, GPT-2 would warn of unmasked padding.
            pad_token_id=self._eos_id,
        )
        return written[:, ids.shape[1] :].tolist()

    def read(self, ids: list[int]) -> Prediction:
        """Judge generated ids. An answer counts only in its proper tokens and followed by eos."""
        stopped = self._eos_id in ids
        if stopped:
            ids = ids[: ids.index(self._eos_id) + 1]
        # A model can have more embeddings than the tokenizer has ids.
        size, token = len(self.tokenizer), self.tokenizer._convert_id_to_token
        tokens = [token(index) if index < size else f"<unused{index}>" for index in ids]
        text = "".join(tokens[:-1])
        # Per number, the tokens 6 and 1 decode to 61 without being the token 61.
        proper = stopped and self.tokenizer._tokenize(text) == tokens[:-1]
        return Prediction(" ".join(tokens), self.format.answer(text) if proper else None)


@contextmanager
def without_progress_bars() -> Iterator[None]:
    """transformers draws a bar whenever it loads or saves weights, however few."""
    was_enabled = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            logging.enable_progress_bar()
