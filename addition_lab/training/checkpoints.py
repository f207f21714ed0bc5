"""Tell whole checkpoints from half-written ones.

The Trainer resumes from the highest number unchecked, and to other weights if a file is missing.
So a checkpoint is sealed once every rank has written its part, and only a sealed one is used.
"""

import hashlib
import json
import re
import shutil
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from accelerate.utils import wait_for_everyone
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from .arguments import describe_devices

SEAL = "seal.json"


@dataclass(frozen=True)
class Seal:
    hashes: dict[str, str]
    devices: str
    seconds: float


class SealCheckpoints(TrainerCallback):
    """Seals each checkpoint, and keeps the training time across resumptions."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def on_train_begin(self, *args: Any, **kwargs: Any) -> None:
        self.start = time.perf_counter() - self.seconds

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        wait_for_everyone()
        self.seconds = time.perf_counter() - self.start
        if state.is_world_process_zero:
            checkpoint = Path(str(args.output_dir), f"checkpoint-{state.global_step}")
            files = sorted(path.name for path in checkpoint.iterdir() if path.is_file())
            hashes = {name: _hash(checkpoint / name) for name in files}
            seal = Seal(hashes, describe_devices(args), self.seconds)
            (checkpoint / SEAL).write_text(json.dumps(asdict(seal), indent=2))


def newest_whole_checkpoint(folder: Path) -> tuple[Path, Seal] | None:
    """The checkpoint to resume from. Broken ones after it are removed, to be written again."""
    steps = {
        int(match[1]): path
        for path in folder.iterdir()
        if (match := re.fullmatch(r"checkpoint-([0-9]+)", path.name))
    }
    for _, checkpoint in sorted(steps.items(), reverse=True):
        if seal := _unbroken_seal(checkpoint):
            return checkpoint, seal
        print(f"Discarding {checkpoint}, which is incomplete", file=sys.stderr)
        shutil.rmtree(checkpoint)
    return None


def _unbroken_seal(checkpoint: Path) -> Seal | None:
    try:
        seal = Seal(**json.loads((checkpoint / SEAL).read_bytes()))
        whole = all(_hash(checkpoint / name) == value for name, value in seal.hashes.items())
    except (FileNotFoundError, ValueError):
        return None
    return seal if whole else None


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
