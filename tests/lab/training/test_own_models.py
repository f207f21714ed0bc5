import json

import pytest
import torch
from support import ROOT, TINY, block_of, flags, launch, same_weights, snippet_of, unfinished_copy

import addition_lab

pytestmark = pytest.mark.usefixtures("brief_records")

SMALL = {name: value for name, value in TINY.items() if name != "dropout"}
GRU = (ROOT / "examples/gru.py").read_text()
REGISTERED = block_of("docs/plugins.md", "AutoConfig.register")
# The older style of config, another name for the width, and a forward that takes only ids.
BARE = """
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel

class Config(PreTrainedConfig):
    model_type = "bare"
    def __init__(self, n_embd=5, n_layer=1, extra=3, **kwargs):
        super().__init__(**kwargs)
        self.n_embd, self.n_layer, self.extra = n_embd, n_layer, extra

class Bare(PreTrainedModel):
    config_class = Config
    def __init__(self, config):
        super().__init__(config)
        self.embed = nn.Embedding(config.vocab_size, config.n_embd)
        self.rnn = nn.RNN(config.n_embd, config.extra, config.n_layer, batch_first=True)
        self.out = nn.Linear(config.extra, config.vocab_size)
        self.post_init()
    def forward(self, input_ids):
        return {"logits": self.out(self.rnn(self.embed(input_ids))[0])}

AutoConfig.register("bare", Config)
AutoModelForCausalLM.register(Config, Bare)
"""
# All that transformers would lose on the way through a file.
AWKWARD = """
import torch
from torch import nn
from addition_lab import MODULES

class Awkward(nn.Module):
    def __init__(self, vocab_size, n_embd, n_layer, dropout=0.5):
        super().__init__()
        self.embed, self.drop = nn.Embedding(vocab_size, n_embd), nn.Dropout(dropout)
        self.head = nn.Linear(n_embd, vocab_size, bias=False)
        self.head.weight = self.embed.weight
        self.register_buffer("noise", torch.randn(n_embd), persistent=False)
        self.scale = torch.linspace(1, 2, n_embd) * float(torch.ones(()))
    def forward(self, ids):
        return self.head(self.drop(self.embed(ids).cumsum(1) * self.scale + self.noise)), None

MODULES["awkward"] = Awkward
"""
KINDS = {"gru": GRU, "conv": REGISTERED, "bare": BARE, "awkward": AWKWARD}


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
@pytest.mark.usefixtures("no_figures")
def test_it_trains_resumes_answers_and_is_reported(name, write_plugin, tmp_path, command, forget):
    settings = (TINY if name == "awkward" else SMALL) | {"architecture": name}
    plugin = write_plugin(KINDS[name])
    run = addition_lab.train(plugin=plugin, **settings, output_dir=tmp_path / "whole")
    resumed = unfinished_copy(run.output_dir, tmp_path / "resumed", [15])
    forget()
    addition_lab.train(plugin=plugin, **settings, output_dir=resumed)
    assert same_weights(run.output_dir, resumed)

    model, tokenizer = addition_lab.open_run(run.output_dir)
    ids = tokenizer.encode("3+4=")
    for _ in range(4):
        output = model(input_ids=torch.tensor([ids]))
        ids.append(int(output["logits"][0, -1].argmax()))
        if ids[-1] == tokenizer.eos_token_id:
            break
    written = " ".join(tokenizer.convert_ids_to_tokens(ids[4:]))
    assert addition_lab.predict(run.output_dir, "3+4", raw=True) == [written]
    assert f"Custom {name} with" in addition_lab.report(run.output_dir).path.read_text()
    assert 'plugin="plugin.py"' in snippet_of((run.output_dir / "README.md").read_text())

    forget()
    status, _, err = command("predict", run.output_dir, "3+4")
    assert status == 2
    assert f"needs the architecture '{name}'; pass the --plugin" in err


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gru", "conv"])
def test_it_learns(name, write_plugin, tmp_path):
    longer = {"max_steps": 300, "learning_rate": 0.02, "n_embd": 32, "n_layer": 2}
    longer |= {"per_device_train_batch_size": 64, "eval_steps": 999, "save_steps": 999}
    settings = SMALL | longer | {"architecture": name, "output_dir": tmp_path / "run"}
    run = addition_lab.train(plugin=write_plugin(KINDS[name]), **settings)
    assert run.results["train_exact_match"] > 0.9


@pytest.mark.slow
def test_two_processes_keep_in_step(write_plugin, tmp_path):
    settings = SMALL | {"architecture": "gru", "plugin": write_plugin(GRU), "optim": "muon"}
    outcomes = launch(tmp_path, tmp_path / "run", ranks=2, settings=settings)
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    assert same_weights(tmp_path / "0", tmp_path / "1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "overrides", "parameters"),
    [
        # With 19 ids and a width of 16: the embedding, the cells, and the output layer.
        ("gru", {}, 19 * 16 + 3 * (2 * 16 * 16 + 2 * 16) + 17 * 19),
        ("gru", {"cell": "LSTM"}, 19 * 16 + 4 * (2 * 16 * 16 + 2 * 16) + 17 * 19),
        ("bare", {"extra": 7}, 19 * 16 + (7 * 16 + 7 * 7 + 2 * 7) + 8 * 19),
    ],
)
def test_sizes_and_overrides_reach_it(name, overrides, parameters, write_plugin, tmp_path):
    settings = SMALL | {"architecture": name, "config_overrides": overrides, "max_steps": 1}
    run = addition_lab.train(
        plugin=write_plugin(KINDS[name]), **settings, output_dir=tmp_path / "r"
    )
    assert run.results["parameters"] == parameters


@pytest.mark.slow
def test_it_can_be_fine_tuned(write_plugin, tmp_path):
    plugin = write_plugin(AWKWARD)
    addition_lab.train(
        plugin=plugin, **TINY, architecture="awkward", output_dir=tmp_path / "parent"
    )
    settings = {"limit": 15, "max_steps": 2, "dropout": 0.3, "output_dir": tmp_path / "child"}
    addition_lab.train(pretrained=tmp_path / "parent", **settings)
    assert json.loads((tmp_path / "child/config.json").read_text())["dropout"] == 0.3
    assert 'plugin="plugin.py"' in (tmp_path / "child/README.md").read_text()


BACKWARDS = GRU.replace("self.embed(ids)", "self.embed(ids).flip(1)")
FORGETFUL = BARE.replace(
    "self.post_init()", "self.post_init(); self.shift = float(__import__('random').random())"
).replace("self.embed(input_ids))", "self.embed(input_ids) + self.shift)")


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        (BACKWARDS, ["gru"], "it is not causal"),
        (GRU.replace("head(hidden)", "head(hidden)[:, -1]"), ["gru"], "(rows, tokens, vocabulary)"),
        (GRU.replace("head(hidden)", "head(hidden).transpose(1, 2)"), ["gru"], "for ids of (8, 6)"),
        (GRU.replace("(n_embd, vocab_size)", "(n_embd, 10)"), ["gru"], "10 logits a token, for 19"),
        (GRU.replace("= Recurrent", "= Recurrent(5, 4, 1)"), ["gru"], "class, not an instance"),
        (GRU.replace('["gru"]', '["llama"]'), ["llama"], "changes the built-in architecture llama"),
        (GRU, ["gru", "--dropout", 0.1], "it has no dropout to set"),
        (GRU, ["gru", "--n_head", 2], "it has no n_head to set"),
        (GRU, ["gru", "--config_overrides", '{"cel": 1}'], "the nearest is 'cell'"),
        (GRU, ["gru", "--n_embd", 16384, "--n_layer", 128], "over the limit"),
        (GRU, ["gruu"], "unknown architecture 'gruu'; the nearest is 'gru'"),
        (BARE.replace("self.post_init()", "pass"), ["bare"], "must end with self.post_init()"),
        (
            BARE.replace("AutoModelForCausalLM.register", "print"),
            ["bare"],
            "no model is registered",
        ),
        (FORGETFUL, ["bare"], "saved and opened again, it gives other logits"),
    ],
    ids=range(14),
)
def test_a_faulty_one_is_refused_before_training(
    source, words, message, write_plugin, command, tmp_path
):
    settings = SMALL | {"plugin": write_plugin(source), "output_dir": tmp_path / "run"}
    status, _, err = command("train", *flags(settings), "--architecture", *words)
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in err
