"""Inside a model: how it embeds the numbers, and where it looks while it adds."""

from typing import Any, NamedTuple

import numpy as np
import torch
from matplotlib.ticker import MaxNLocator

from addition_dataset.problems import Problem

from ...scoring.adder import Adder

MAX_VALUES = 1000
MAX_TOKENS = 48
MAX_LAYERS = 4


class Attention(NamedTuple):
    layer: int
    weights: np.ndarray  # (written tokens, tokens read)
    written: list[str]
    read: list[str]


@torch.no_grad()
def number_embeddings(adder: Adder) -> tuple[np.ndarray, np.ndarray] | None:
    """The values that have a token, and their embeddings on the two principal axes."""
    vocabulary = adder.tokenizer.get_vocab()
    values = [value for value in range(MAX_VALUES) if str(value) in vocabulary]
    ids = torch.tensor([vocabulary[str(value)] for value in values], dtype=torch.long)
    vectors = adder.model.get_input_embeddings()(ids.to(adder.model.device)).cpu().numpy()
    if min(vectors.shape) < 2:
        return None
    left, spread, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    return np.array(values), left[:, :2] * spread[:2]


def embeddings(axes: Any, values: np.ndarray, points: np.ndarray) -> None:
    few = len(values) <= 20
    dots = axes.scatter(*points.T, c=values, cmap="viridis", s=40 if few else 14)
    for value, point in zip(values, points, strict=True) if few else []:
        axes.annotate(str(value), point, xytext=(0, 6), textcoords="offset points", ha="center")
    # Equal scales, so that a straight line is not blown up into its rounding errors.
    axes.set_aspect("equal", "datalim")
    axes.margins(0.12)
    axes.set(xlabel="first principal component", ylabel="second")
    axes.figure.colorbar(dots, label="value of the token", ticks=MaxNLocator(integer=True))


@torch.no_grad()
def attention_on(adder: Adder, problem: Problem) -> list[Attention]:
    """While the model writes its own answer: the mean of the heads, in each of the last layers."""
    model, tokenizer = adder.model.eval(), adder.tokenizer
    prompt = adder.prompt_ids(problem)
    [(_, written)] = adder.write([problem], 1)
    if adder.eos_id in written:
        written = written[: written.index(adder.eos_id) + 1]
    written = written[: MAX_TOKENS - len(prompt)]
    for module in model.modules():  # only this implementation returns the weights
        if hasattr(module, "config"):
            module.config._attn_implementation = "eager"

    def run(ids: list[int], **inputs: Any) -> Any:
        batch = torch.tensor([ids], device=model.device)
        return model(batch, attention_mask=torch.ones_like(batch), output_attentions=True, **inputs)

    if model.config.is_encoder_decoder:
        read, labels = prompt, torch.tensor([written], device=model.device)
        layers = run(read, labels=labels).cross_attentions
    else:
        read = prompt + written[:-1]
        layers = getattr(run(read), "attentions", None)
    names = [
        [tokenizer.decode([i]).strip() if i < len(tokenizer) else "?" for i in ids]
        for ids in (written, read)
    ]
    return [
        Attention(number, layer[0].mean(dim=0)[-len(written) :].cpu().numpy(), *names)
        for number, layer in enumerate(layers or [], start=1)
        if layer is not None
    ][-MAX_LAYERS:]


def attention(axes: Any, pattern: Attention) -> None:
    image = axes.imshow(pattern.weights, "Blues", vmin=0, aspect="auto")
    size = 10 if len(pattern.read) < 25 else 7
    axes.set_xticks(range(len(pattern.read)), pattern.read, fontsize=size)
    axes.set_yticks(range(len(pattern.written)), pattern.written, fontsize=size)
    axes.set(xlabel="token looked at", ylabel="token being written")
    axes.figure.colorbar(image, label="attention")
