"""`audit`, as the package exports it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import addition_dataset

from ..plugins import Plugins, load_plugins
from ..recipe import resolve
from .findings import Audit


def audit(
    recipe: str | Path | None = None,
    *,
    plugin: Plugins = None,
    trust_remote_code: bool = False,
    **settings: Any,
) -> Audit:
    """What the test rows need that the training rows never show. Nothing is trained.

    The arguments are those of `train`, of which the split, format and tokenizer matter.
    """
    load_plugins(plugin)
    resolved, _ = resolve(recipe, settings)
    rule = resolved.split_rule()

    from addition_tokenizers import FORMATS

    from ..training.model import fresh_adder, fresh_tokenizer
    from .coverage import audit_rows

    if resolved.pretrained:
        tokenizer = fresh_adder(resolved, trust_remote_code).tokenizer
    else:
        tokenizer = fresh_tokenizer(resolved)
    splits = addition_dataset.load(**resolved.split_options())
    train, test = (splits[name].data.table for name in ("train", "test"))
    found, _ = audit_rows(train, test, FORMATS[resolved.format], tokenizer)
    return replace(found, overlap=found.overlap + rule.overlap())
