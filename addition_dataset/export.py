"""Write splits as Parquet files, under a dataset card that `load_dataset` reads."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from huggingface_hub import DatasetCard, DatasetCardData

from .files import replacing
from .rule import SplitRule
from .tables import SCHEMA, tables

CARD = "README.md"
MARK = "<!-- Written by `addition data`, which replaces any edits. -->"
BODY = """\
{mark}

# Addition

Sums for asking whether a language model learns addition or memorises it. The split by operand
size is from ideos2040kyui's [article](https://qiita.com/ideos2040kyui/items/9e1722c500b9cd6ea12d)
(Qiita, 2023). Pass this dataset's path or Hub id and a config's name to `datasets.load_dataset`.

| Config | Rule and size |
|---|---|
{configs}

| Column | Type | Example | Meaning |
|---|---|---|---|
| `a`, `b` | string | `27`, `34` | the operands |
| `sum` | string | `61` | their sum |
| `text` | string | `27+34=61` | the whole equation |
| `digits` | int32 | 2 | digits of the longer operand |
| `carries` | int32 | 1 | columns that carry |
"""


def open_card(path: Path | None, label: str | None = None) -> DatasetCardData:
    """The metadata of a card, if there is one, so that its configs stay listed."""
    text = path.read_text(encoding="utf-8", errors="replace") if path and path.exists() else ""
    card = DatasetCard(text or "---\n{}\n---\n")
    # The Hub starts a repository with metadata alone, which we can keep.
    if card.text.strip() and MARK not in card.text:
        raise ValueError(
            f"{label or path} is not a card written by `addition data`; choose another place"
        )
    defaults = {"license": "mit", "pretty_name": "Addition", "task_categories": ["text-generation"]}
    return DatasetCardData(**defaults | {"configs": []} | card.data.to_dict())


def card_text(card: DatasetCardData, configs: list[dict[str, Any]]) -> str:
    """The card with these configs added or replaced."""
    merged = {config["config_name"]: config for config in [*card["configs"], *configs]}
    card["configs"] = list(merged.values())
    table = "\n".join(
        f"| `{name}` | {each.get('description', '')} |" for name, each in merged.items()
    )
    return f"---\n{card.to_yaml()}\n---\n{BODY.format(mark=MARK, configs=table)}"


def data_files(folder: Path, configs: list[dict[str, Any]]) -> Iterator[tuple[str, Path]]:
    """The name and the path of each Parquet file that the configs list."""
    for name in (file["path"] for config in configs for file in config["data_files"]):
        if not (re.fullmatch(r"data/\w[\w.-]*/\w+\.parquet", name) and (folder / name).is_file()):
            raise ValueError(f"{folder / CARD} lists {name!r}, which is not a data file there")
        yield name, folder / name


def write_config(folder: Path, name: str, rule: SplitRule) -> None:
    """Write one config's data files, then the card with that config added or replaced."""
    card, digest = open_card(folder / CARD), hashlib.sha256()
    files, sizes = [], []
    for split in rule.splits:
        files.append({"split": split, "path": f"data/{name}/{split}.parquet"})
        rows = 0
        with replacing(folder / files[-1]["path"]) as partial, _writer(partial) as writer:
            for table in tables(rule.problems(split)):
                writer.write_table(table)
                digest.update(" ".join([split, *table["text"].to_pylist()]).encode())
                rows += len(table)
        sizes.append(f"{rows:,} {split}")

    # The `datasets` cache overlooks a changed data file but not a changed description.
    description = f"{rule} Rows: {', '.join(sizes)}. Content hash {digest.hexdigest()[:16]}."
    config = {"config_name": name, "description": description, "data_files": files}
    with replacing(folder / CARD) as partial:
        partial.write_text(card_text(card, [config]), encoding="utf-8")


def _writer(path: Path) -> pq.ParquetWriter:
    # Neighbouring rows share a prefix, so delta encoding stores them in a few bits each.
    strings = [field.name for field in SCHEMA if field.type == "string"]
    encodings = dict.fromkeys(strings, "DELTA_BYTE_ARRAY")
    return pq.ParquetWriter(
        path, SCHEMA, compression="zstd", use_dictionary=False, column_encoding=encodings
    )
