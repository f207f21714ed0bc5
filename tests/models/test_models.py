"""The aided model on its own: fresh weights, with no help from the rest of the project."""

import pytest
import torch
from support import python
from transformers import AutoModelForCausalLM, GPT2LMHeadModel, pipeline

from addition_lab.config.settings import Settings
from addition_lab.solvers.adder import Adder
from addition_lab.training.model import fresh_adder
from addition_models import AdditionConfig, AdditionForCausalLM
from addition_models.modeling_addition import CACHE
from addition_tokenizers import DigitTokenizer

PADDED = {"format": "padded-reversed"}
WINDOW = PADDED | {"positions": "window"}
LINE = {"number_line": True, "linear_attention_input": True, "distance_head": True}
MODELS = {
    "none": {"positions": "none"},
    "coupled": PADDED | {"positions": "coupled"},
    "unpadded": {"format": "fully-reversed", "positions": "coupled", "roles": True},
    "abacus": {"format": "fully-reversed", "positions": "abacus"},
    "window": WINDOW | {"roles": True},
    "line": LINE | {"roles": True},
    "relative": PADDED | {"positions": "relative", "roles": True, "no_biases": True},
    "pruned": {"number_line": True, "blank_symbols": True, "no_qkv": True, "parabola_head": True},
}
PROMPTS = ["653+049=", "1+2=", "27+34="]
TOKENIZER = DigitTokenizer()
every_model = pytest.mark.parametrize("aids", MODELS.values(), ids=MODELS)


def fresh(**aids):
    # Large weights, so that any change of position or mask shows in the logits.
    return fresh_adder(Settings(**{"initializer_range": 0.5, "n_embd": 16} | aids)).model.eval()


def encode(text):
    return torch.tensor([TOKENIZER.bare_ids(text)])


def given_to_gpt2(model, ids):
    seen = {}
    hook = model.transformer.register_forward_pre_hook(
        lambda module, args, kwargs: seen.update(kwargs), with_kwargs=True
    )
    model(ids)
    hook.remove()
    return seen


def generated_logits(model, inputs, **options):
    output = model.generate(
        **inputs,
        max_new_tokens=3,
        eos_token_id=None,
        output_logits=True,
        return_dict_in_generate=True,
        **options,
    )
    return output.sequences[:, -3:], torch.stack(output.logits, dim=1)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("none", "63+24=87", [0, 0, 0, 0, 0, 0, 0, 0]),
        ("line", "63+24=87", [0, 1, 2, 3, 4, 37, 38, 39]),
        ("coupled", "63+24=780", [2, 1, 0, 2, 1, 0, 1, 2, 3]),
        ("unpadded", "356+4=75", [1, 2, 3, 0, 1, 32, 33, 34]),
        ("abacus", "4+356=75", [1, 0, 1, 2, 3, 0, 1, 2]),
        ("window", "63+24=780", [0, 1, 0, 0, 1, 2, 3, 2, 3]),
        ("relative", "63+24=780", [0, 0, 0, 0, 0, 1, 1, 1, 1]),
    ],
)
def test_position_ids(name, text, expected):
    assert given_to_gpt2(fresh(**MODELS[name]), encode(text))["position_ids"].tolist() == [expected]


def test_the_window_mask():
    mask = given_to_gpt2(fresh(**WINDOW), encode("63+24=780"))["attention_mask"][0, 0]
    assert ["".join("x" if value == 0 else "." for value in row) for row in mask] == [
        "x........",
        "xx.......",
        ".xx......",
        "x..x.....",
        "xx.xx....",
        ".xx.xx...",
        "xx.xx.x..",
        "x..x...x.",
        "........x",
    ]


@pytest.mark.parametrize(
    ("aids", "expected"),
    [
        (MODELS["coupled"], {(1 + k, k, 1 + k, k, 1 + k, 2 + k) for k in range(4)}),
        (MODELS["abacus"], {(1 + k, 0, 1 + k, 0, 1 + k, 2 + k) for k in range(4)}),
        (WINDOW, {(1, 0, 1, 0, 1, 0), (0, 1, 0, 1, 0, 1)}),
    ],
)
def test_training_draws_every_offset_that_fits(aids, expected):
    model = fresh(**aids, n_positions=6).train()
    positions = given_to_gpt2(model, encode("1+2=30").expand(200, -1))["position_ids"]
    assert set(map(tuple, positions.tolist())) == expected


@every_model
def test_positions_and_masks_ignore_the_digits_values(aids):
    model = fresh(**aids)
    one, other = (given_to_gpt2(model, encode(text)) for text in ("999+001=0001", "123+456=9+=0"))
    assert torch.equal(one["position_ids"], other["position_ids"])
    assert torch.equal(one["attention_mask"], other["attention_mask"])


@every_model
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_no_logit_sees_the_answer_after_it(aids, attention):
    model = fresh(**aids)
    model.set_attn_implementation(attention)
    assert model.transformer.config._attn_implementation == attention
    whole, start = (model(encode(text)).logits for text in ("63+24=780", "63+24=7"))
    torch.testing.assert_close(whole[:, :7], start, atol=1e-4, rtol=1e-4)


def test_with_no_aid_it_is_gpt2():
    stock = fresh()
    assert type(stock) is GPT2LMHeadModel
    values = {key: value for key, value in stock.config.to_dict().items() if key != "model_type"}
    ours = AdditionForCausalLM(AdditionConfig(**values)).eval()
    ours.load_state_dict(stock.state_dict())
    ids = encode("27+34=61")
    torch.testing.assert_close(ours(ids).logits, stock(ids).logits)
    torch.testing.assert_close(ours(ids, labels=ids).loss, stock(ids, labels=ids).loss)


@every_model
@pytest.mark.parametrize("use_cache", [True, False])
@pytest.mark.parametrize("side", ["left", "right"])
def test_generate_on_a_padded_batch_equals_forward_on_each_row(aids, use_cache, side):
    model = fresh(**aids)
    inputs = TOKENIZER(PROMPTS, padding=True, padding_side=side, return_tensors="pt")
    written, logits = generated_logits(model, inputs, use_cache=use_cache)
    for row, prompt in enumerate(PROMPTS):
        alone = model(torch.cat([encode(prompt), written[row, None, :-1]], dim=1)).logits[0, -3:]
        torch.testing.assert_close(logits[row], alone, atol=1e-3, rtol=1e-3)


@every_model
def test_forward_finds_the_padding_without_a_mask(aids):
    model, ids, pads = fresh(**aids), TOKENIZER.encode("1+2=30"), [100] * 40
    padded = model(torch.tensor([pads + ids + pads])).logits[:, 40:-40]
    torch.testing.assert_close(padded, model(torch.tensor([ids])).logits, atol=1e-3, rtol=0)


@every_model
def test_forward_continues_from_its_own_cache(aids):
    model = fresh(**aids)
    cache = model(encode("63+24=7"), use_cache=True)[CACHE]
    stepped = model(encode("80"), cache=cache).logits
    torch.testing.assert_close(
        stepped, model(encode("63+24=780")).logits[:, -2:], atol=1e-3, rtol=0
    )


def test_no_cache_is_built_once_the_trainer_has_turned_it_off():
    model = fresh(**WINDOW).train()
    model.config.use_cache = False
    assert CACHE not in model(encode("63+24=780"))


def test_beam_search_is_the_same_with_and_without_a_cache():
    model, inputs = fresh(**WINDOW), TOKENIZER(PROMPTS, padding=True, return_tensors="pt")
    cached, plain = (
        model.generate(**inputs, num_beams=3, max_new_tokens=3, use_cache=on)
        for on in (True, False)
    )
    assert cached.tolist() == plain.tolist()


def test_a_model_that_never_stops_is_stopped_after_the_longest_answer():
    model = fresh(**WINDOW)
    written = model.generate(encode("653+049="), suppress_tokens=list(range(10, 104)))
    assert written.shape[1] == 8 + 5


@pytest.mark.parametrize(
    ("aids", "text", "message"),
    [
        (WINDOW, "7+84=", "write '07\\+84=', not '7\\+84='"),
        (PADDED | LINE, "653+9=", "write '653\\+009='"),
        (WINDOW, "63+24", "one whole prompt"),
        (WINDOW, "6324=", "one whole prompt"),
        (WINDOW, "+=", "one whole prompt"),
        (MODELS["abacus"], "1+2+3=", "one whole prompt"),
        (MODELS["coupled"], f"{'1' * 30}+{'1' * 30}=", "limit is 29 digits an operand, not 30"),
        (LINE, f"{'1' * 30}+1=", "33 tokens exceed n_positions 32"),
        pytest.param(WINDOW, f"{'1' * 20_000}+{'1' * 20_000}=", "at most 32,768", id="long"),
    ],
)
def test_a_prompt_that_it_cannot_read_is_refused(aids, text, message):
    with pytest.raises(ValueError, match=message):
        fresh(**aids).generate(encode(text))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"prefill_chunk_size": 4}, "in one call"), ({"cache_implementation": "static"}, "static")],
)
def test_ways_of_generating_that_would_go_wrong_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fresh(**WINDOW).generate(encode("63+24="), max_new_tokens=2, **options)


def test_the_number_line_is_straight():
    vectors = fresh(number_line=True).get_input_embeddings()(torch.arange(10))
    steps = vectors.diff(dim=0)
    assert steps.abs().max() > 0.1
    torch.testing.assert_close(steps, steps[:1].expand_as(steps))


def test_the_distance_head_falls_evenly_away_from_one_point():
    head = fresh(tokenizer="number", distance_head=True).lm_head
    with torch.no_grad():
        head.point.weight.zero_()
        head.point.bias.fill_((61 - 49.5) / 25)
        head.log_sharpness.fill_(torch.tensor(50.0).log())
    expected = -2.0 * (torch.arange(100) - 61).abs()
    torch.testing.assert_close(head(torch.ones(16))[:100], expected, atol=1e-4, rtol=0)


@every_model
def test_a_saved_model_reloads_equal(aids, tmp_path):
    model = fresh(**aids)
    model.save_pretrained(tmp_path)
    again = AutoModelForCausalLM.from_pretrained(tmp_path)
    # Loaded weights lie unaligned in the mapped file, which changes how some processors round.
    for weight in again.parameters():
        weight.data = weight.data.clone()
    assert torch.equal(again(encode("63+24=7")).logits, model(encode("63+24=7")).logits)


def test_the_pipeline_speaks_the_models_format(certified):
    generator = pipeline("text-generation", model=str(certified.output_dir))
    prompts = ["63+24=", "1+2=", f"{'9' * 200}+{'0' * 199}1="]
    expected = ["63+24=780", "1+2=30", f"{prompts[2]}{'0' * 200}1"]
    for batch_size in (1, 3):
        outputs = generator(prompts, batch_size=batch_size, do_sample=False)
        assert [output[0]["generated_text"] for output in outputs] == expected


@pytest.mark.parametrize("side", ["left", "right"])
def test_generate_is_right_with_eos_as_padding_and_with_no_mask(certified, side):
    adder = Adder.load(certified.output_dir)
    tokenizer, prompts = adder.tokenizer, ["9+9=", "63+84=", "999+001="]
    options = {"padding": True, "padding_side": side, "return_tensors": "pt"}
    unmasked = {"inputs": tokenizer(prompts, **options).input_ids}
    tokenizer.pad_token = tokenizer.eos_token
    for inputs in (unmasked, tokenizer(prompts, **options)):
        written = adder.model.generate(**inputs, pad_token_id=tokenizer.eos_token_id)[:, 8:]
        assert [text.partition("<")[0] for text in tokenizer.batch_decode(written)] == [
            "81",
            "741",
            "0001",
        ]


def test_logits_can_be_kept_by_count_or_by_index():
    model, ids = fresh(**WINDOW), encode("63+24=780")
    whole = model(ids).logits
    torch.testing.assert_close(model(ids, logits_to_keep=2).logits, whole[:, -2:])
    torch.testing.assert_close(model(ids, logits_to_keep=torch.tensor([5])).logits, whole[:, 5:6])


def test_a_saved_model_works_and_saves_again_without_this_project(certified, tmp_path):
    code = """
import sys
sys.modules.update(dict.fromkeys(["addition_models", "addition_tokenizers", "addition_lab"]))
from transformers import pipeline
pipeline("text-generation", model=sys.argv[1], trust_remote_code=True).save_pretrained("again")
print(pipeline("text-generation", model="again", trust_remote_code=True)("63+24=")[0])
"""
    assert "63+24=780" in python(code, certified.output_dir, cwd=tmp_path)
