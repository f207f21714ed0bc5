"""Build the tokenizer and a fresh GPT-2, refusing a combination that cannot work."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel, set_seed
from transformers.activations import ACT2FN

from addition_dataset.problems import Problem
from addition_dataset.splits import split_rule
from addition_tokenizers.formats import FORMATS
from addition_tokenizers.vocabularies import TOKENIZERS

from ..scoring.adder import Adder
from ..settings import Settings, require_known
from .collator import ARTICLE_WIDTH

MAX_PARAMETERS = 2_000_000_000


def fresh_adder(settings: Settings) -> Adder:
    require_known("format", settings.format, FORMATS)
    require_known("tokenizer", settings.tokenizer, TOKENIZERS)
    require_known("activation_function", settings.activation_function, ACT2FN)
    limit = split_rule(**settings.split_options()).limit
    tokenizer = TOKENIZERS[settings.tokenizer](limit=limit)
    vocab_size = settings.vocab_size or len(tokenizer)
    if vocab_size < len(tokenizer):
        raise ValueError(f"vocab_size {vocab_size} is below the tokenizer's {len(tokenizer)} ids")
    if settings.padding_faults != "none" and settings.n_positions < ARTICLE_WIDTH:
        raise ValueError(f"padding_faults needs n_positions of at least {ARTICLE_WIDTH}")

    config = GPT2Config(
        vocab_size=vocab_size,
        n_positions=settings.n_positions,
        n_layer=settings.n_layer,
        n_embd=settings.n_embd,
        n_head=settings.n_head,
        embd_pdrop=settings.dropout,
        attn_pdrop=settings.dropout,
        resid_pdrop=settings.dropout,
        activation_function=settings.activation_function,
        initializer_range=settings.initializer_range,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    config.addition_format = settings.format
    config.addition_tokenizer = settings.tokenizer

    with torch.device("meta"):
        parameters = GPT2LMHeadModel(config).num_parameters()
    if parameters > MAX_PARAMETERS:
        raise ValueError(f"{parameters:,} parameters is over the limit of {MAX_PARAMETERS:,}")
    set_seed(settings.seed)
    model = GPT2LMHeadModel(config)
    # transformers infers the loss from the class name, and warns that it cannot for this one.
    model.loss_type = "ForCausalLM"
    adder = Adder(model, tokenizer)

    # If the longest prompt fits the model, every one does.
    largest_sums = (Problem(str(a), str(limit - 1 - a)) for a in range(1, limit - 1))
    adder.prompt_ids(max(largest_sums, key=lambda problem: len(str(problem))))
    return adder
