"""Tiny random models of many families, and plain references for them.

Each model has its family's kind of tokenizer and chat template. The templates are model-written,
and each gives the turn format of its family.
"""

from dataclasses import dataclass, field
from functools import cache

import torch
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

from pipeline.lm.fused.backend import FusedBackend

WINDOW = 48
TEXTS = [
    "Name the red chair, and not the blue fan.\n\n"
    "Answer: a large, grey desk facing to the left.\n\n",
    "a red chair\nthe small green sofa\nuser assistant model system final one two three 0123456789",
    "the red chair。 <|a|> </b> [c] x_y Today is January; QI NST, KEF: uvwz",
] * 20
WORDS_AND_RUNS = (
    r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@cache
def trained(kind):
    """The JSON of a tokenizer with no special tokens yet."""
    if kind in {"bytes", "bytes in runs"}:  # GPT-2's and Llama 3's
        core = Tokenizer(models.BPE())
        runs = [pre_tokenizers.Split(Regex(WORDS_AND_RUNS), "isolated")] * (kind != "bytes")
        as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not runs)
        core.pre_tokenizer = pre_tokenizers.Sequence([*runs, as_bytes])
        core.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
        )
    elif kind == "wordpiece":
        core = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        core.pre_tokenizer, core.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(special_tokens=["[UNK]"], show_progress=False)
    else:
        # SentencePiece puts a space before the first word of a text, of every stretch, or never.
        core = Tokenizer(models.BPE(unk_token="<unk>"))
        scheme = {
            "pieces": "first",
            "legacy pieces": "always",
            "bare pieces": "never",
            "one-line pieces": "always",
        }
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme[kind])
        core.decoder = decoders.Metaspace(prepend_scheme=scheme[kind])
        if kind == "one-line pieces":  # T5's
            core.normalizer = normalizers.Replace(Regex(r"\s+"), " ")
        trainer = trainers.BpeTrainer(
            special_tokens=["<unk>"], initial_alphabet=["\n"], show_progress=False
        )
    lines = [line for text in TEXTS for line in text.split("\n")]
    # Line breaks that end a text are one word, so that they get a token of their own.
    core.train_from_iterator([*TEXTS, *["\n\n"] * 20] if "bytes" in kind else lines, trainer)
    return core.to_str()


def make_tokenizer(kind, bos=None, eos="</s>", frame="$A", special=(), added=(), template=None):
    core = Tokenizer.from_str(trained(kind))
    framing = [token for token in frame.split() if token != "$A"]
    core.add_special_tokens([*special, *filter(None, [bos, eos]), *framing])
    core.add_tokens([AddedToken(token, normalized=False) for token in added])
    ids = [(token, core.token_to_id(token)) for token in framing]
    core.post_processor = processors.TemplateProcessing(single=frame, special_tokens=ids)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, bos_token=bos, eos_token=eos)
    tokenizer.chat_template = template
    return tokenizer


def turns(user, assistant, cue, first=""):
    """A template from the text around each role's turn, in which {} stands for the content."""

    def said(pattern):
        return "{{ " + " + turn.content + ".join(map(repr, pattern.split("{}"))) + " }}"

    loop = (
        "{% for turn in messages %}{% if turn.role == 'user' %}"
        + said(user)
        + "{% else %}"
        + said(assistant)
    )
    return (
        first
        + loop
        + "{% endif %}{% endfor %}{% if add_generation_prompt %}{{ "
        + repr(cue)
        + " }}{% endif %}"
    )


def chatml(before_answer="", in_cue="", first=""):
    opening = "<|im_start|>assistant\n"
    return turns(
        "<|im_start|>user\n{}<|im_end|>\n",
        opening + before_answer + "{}<|im_end|>\n",
        opening + in_cue,
        first,
    )


BOS = "{{ bos_token }}"
CHATML = {
    "kind": "bytes",
    "eos": "<|im_end|>",
    "special": ["<|endoftext|>", "<|im_start|>"],
    "template": chatml(),
}
BASE = {"kind": "bytes", "bos": "<|endoftext|>", "eos": "<|endoftext|>"}
LLAMA_2 = {"kind": "pieces", "bos": "<s>", "frame": "<s> $A"}
LLAMA_2 |= {"template": turns("[INST] {} [/INST]", " {} </s>", "", BOS)}
MISTRAL = LLAMA_2 | {
    "special": ["[INST]", "[/INST]"],
    "template": turns("[INST] {}[/INST]", " {}</s>", "", BOS),
}
HEADER = "<|start_header_id|>{}<|end_header_id|>\n\n".format
LLAMA_3 = {"kind": "bytes in runs", "bos": "<|begin_of_text|>", "eos": "<|end_of_text|>"}
LLAMA_3 |= {
    "frame": "<|begin_of_text|> $A",
    "special": ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
}
LLAMA_3 |= {
    "template": turns(
        *(HEADER(x) + "{}<|eot_id|>" for x in ("user", "assistant")), HEADER("assistant"), BOS
    )
}
QWEN_3 = CHATML | {"kind": "bytes in runs", "added": ["<think>", "</think>"]}
QWEN_3 |= {"template": chatml("<think>\n\n</think>\n\n", "<think>\n")}
GEMMA_TURN = "<start_of_turn>{}\n{}".format
GEMMA = {"kind": "bare pieces", "bos": "<bos>", "eos": "<eos>", "frame": "<bos> $A"}
GEMMA |= {"special": ["<start_of_turn>", "<end_of_turn>"]}
GEMMA |= {
    "template": turns(
        *(GEMMA_TURN(x, "{}<end_of_turn>\n") for x in ("user", "model")),
        GEMMA_TURN("model", ""),
        BOS,
    )
}
PHI_3 = {"kind": "legacy pieces", "bos": "<s>", "eos": "<|endoftext|>"}
PHI_3 |= {
    "special": [
        AddedToken(f"<|{name}|>", rstrip=True, special=True)
        for name in ("user", "assistant", "end")
    ]
}
PHI_3 |= {
    "template": turns("<|user|>\n{}<|end|>\n", "<|assistant|>\n{}<|end|>\n", "<|assistant|>\n")
}
OLMO = BASE | {
    "template": turns("<|user|>\n{}\n", "<|assistant|>\n{}<|endoftext|>", "<|assistant|>\n", BOS)
}
HARMONY = {
    "kind": "bytes in runs",
    "eos": "<|return|>",
    "special": ["<|start|>", "<|message|>", "<|channel|>", "<|end|>"],
}
HARMONY |= {
    "template": turns(
        "<|start|>user<|message|>{}<|end|>",
        "<|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "<|start|>assistant",
    )
}
ZEPHYR = LLAMA_2 | {"kind": "legacy pieces"}
ZEPHYR |= {"template": turns("<|user|>\n{}</s>\n", "<|assistant|>\n{}</s>\n", "<|assistant|>\n")}
WORDPIECE = {"kind": "wordpiece", "eos": None, "frame": "[CLS] $A [SEP]"}

SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
GROUPED = SIZES | {
    "intermediate_size": 64,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 1024,
}
SLIDING = GROUPED | {
    "sliding_window": WINDOW,
    "layer_types": ["sliding_attention", "full_attention"],
}
LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1.0] * 4,
    "long_factor": [1.0, 3.0, 5.0, 7.0],
}
LONGROPE |= {"original_max_position_embeddings": WINDOW}
SWITCHING = {"rope_parameters": LONGROPE, "original_max_position_embeddings": WINDOW}
GRIFFIN = {
    "num_hidden_layers": 3,
    "attention_window_size": WINDOW,
}  # two recurrent layers, and one that attends
BART = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "init_std": 0.2,
    "encoder_ffn_dim": 64,
}
BART |= {"decoder_ffn_dim": 64, "encoder_attention_heads": 4, "decoder_attention_heads": 4}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}


@dataclass(frozen=True)
class Family:
    """`tree` is whether it takes the token tree, or None if it must be refused."""

    architecture: str
    tokenizer: dict
    tree: bool | None
    config: dict = field(default_factory=lambda: GROUPED)


FAMILIES = {
    "Llama 2": Family("llama", LLAMA_2, True),
    "Llama 3": Family("llama", LLAMA_3, True),
    "Mistral": Family("mistral", MISTRAL, True, GROUPED | {"sliding_window": WINDOW}),
    "Mixtral": Family("mixtral", ZEPHYR, True, GROUPED | {"num_local_experts": 4}),
    "Qwen 2": Family("qwen2", CHATML, True),
    "Qwen 3": Family("qwen3", QWEN_3, True),
    "Gemma 2": Family("gemma2", GEMMA, True, SLIDING),
    "Gemma 3": Family("gemma3_text", GEMMA, True, SLIDING),
    "Phi-3": Family("phi3", PHI_3, True, GROUPED | SWITCHING),
    "OLMo 2": Family("olmo2", OLMO, True),
    "gpt-oss": Family(
        "gpt_oss", HARMONY, True, SLIDING | {"num_local_experts": 4, "num_experts_per_tok": 2}
    ),
    "GPT-NeoX": Family("gpt_neox", BASE, True, SIZES | {"intermediate_size": 64}),
    "GPT-2": Family("gpt2", BASE, True, SIZES),
    "OPT": Family(
        "opt",
        BASE | {"bos": "</s>", "frame": "</s> $A"},
        True,
        SIZES | {"ffn_dim": 64, "init_std": 0.2},
    ),
    "BLOOM": Family("bloom", BASE, False, SIZES),
    "Mamba": Family("mamba", BASE, False, SIZES | {"state_size": 4}),
    "LFM2": Family("lfm2", CHATML, False, GROUPED | {"layer_types": ["conv", "full_attention"]}),
    "RecurrentGemma": Family("recurrent_gemma", GEMMA, False, GROUPED | GRIFFIN),
    "T5": Family(
        "t5", {"kind": "one-line pieces", "frame": "$A </s>", "special": ["<pad>"]}, True, T5
    ),
    "BART": Family(
        "bart",
        {"kind": "bytes", "bos": "<s>", "frame": "<s> $A </s>", "special": ["<pad>"]},
        False,
        BART,
    ),
    "BERT": Family("bert", WORDPIECE, None, SIZES | {"intermediate_size": 64}),
}


def build(folder, name, tokenizer=None, dtype=torch.float32, **changes):
    """Save a family's model. `tokenizer` and `changes` alter its tokenizer and its config."""
    family = FAMILIES[name]
    made = make_tokenizer(**family.tokenizer | (tokenizer or {}))
    ids = {
        "bos_token_id": made.bos_token_id,
        "eos_token_id": made.eos_token_id,
        "pad_token_id": None,
    }
    if seq2seq := name in {"T5", "BART"}:
        pad = made.convert_tokens_to_ids("<pad>")
        ids |= {
            "pad_token_id": pad,
            "decoder_start_token_id": pad if name == "T5" else made.eos_token_id,
        }
    config = AutoConfig.for_model(
        family.architecture, **{"vocab_size": len(made)} | family.config | ids | changes
    )
    torch.manual_seed(0)
    model_class = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    model_class.from_config(config).to(dtype).save_pretrained(folder)
    made.save_pretrained(folder)
    return folder


class Reference:
    """transformers alone, on the tokens that the model would be trained on."""

    def __init__(self, folder, model=None):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        if model is None:
            seq2seq = AutoConfig.from_pretrained(folder).is_encoder_decoder
            model = (AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM).from_pretrained(
                folder
            )
        self.model = model.eval()

    def turn(self, message, answer):
        """The ids of a whole exchange: before the answer, of it, and after it."""
        exchange = [{"role": "user", "content": message}, {"role": "assistant", "content": answer}]
        templated = bool(self.tokenizer.chat_template)
        text = (
            self.tokenizer.apply_chat_template(exchange, tokenize=False)
            if templated
            else f"{message}\nAnswer: {answer}"
        )
        encoded = self.tokenizer(text, add_special_tokens=not templated)
        start = text.rindex(answer)
        first, last = encoded.char_to_token(start), encoded.char_to_token(start + len(answer) - 1)
        return (
            encoded.input_ids[:first],
            encoded.input_ids[first : last + 1],
            encoded.input_ids[last + 1 :],
        )

    @torch.no_grad()
    def rows(self, ids):
        return self.model(input_ids=torch.tensor([ids]), use_cache=False).logits[0].log_softmax(-1)

    def logprob(self, head, tail):
        return (
            self.rows([*head, *tail])[range(len(head) - 1, len(head) + len(tail) - 1), tail]
            .sum()
            .item()
        )

    @torch.no_grad()
    def answer(self, message, answer):
        """The log-probability of an answer to a message."""
        if not self.model.config.is_encoder_decoder:
            return self.logprob(*self.turn(message, answer)[:2])
        labels = self.tokenizer(text_target=answer, return_special_tokens_mask=True)
        prompt = torch.tensor([self.tokenizer.encode(f"{message}\nAnswer:")])
        rows = (
            self.model(input_ids=prompt, labels=torch.tensor([labels.input_ids]))
            .logits[0]
            .log_softmax(-1)
        )
        return (
            rows[range(len(rows)), labels.input_ids][torch.tensor(labels.special_tokens_mask) == 0]
            .sum()
            .item()
        )


def counted(lm):
    """A list that gets the number of tokens in each pass of the model."""
    sizes, backend = [], lm._runner.engine.backend
    if isinstance(backend, FusedBackend):
        one_pass = backend._pass
        backend._pass = lambda *given: sizes.append(len(given[2])) or one_pass(*given)
    else:
        embeddings = backend.model.get_input_embeddings()
        embeddings.register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].numel()))
    return sizes
