"""Chat templates against Transformers' `apply_chat_template`."""

import itertools
import json

import jinja2
import pytest
from conftest import PROBE, downloaded
from tokenizer_check import ask, package_folder
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer, PreTrainedTokenizerFast

TEMPLATES = package_folder("trl") / "chat_templates"
TOOL = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": 'The "weather" in a caf\u00e9 <now>',
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "Where"}},
            "required": ["city"],
        },
    },
}
CALL = {
    "type": "function",
    "id": "123456789",
    "function": {"name": "weather", "arguments": {"z": 1.0, "city": "Z\u00fcrich"}},
}


def turns(*contents):
    return [{"role": role, "content": text} for role, text in zip(itertools.cycle(["user", "assistant"]), contents)]


CHATS = [
    {"messages": turns("Hello")},
    {"messages": turns(" It's {{ 1 }} \u4e16\u754c\n", "\n Yes.  ", "And?", "<think>\nWell\n</think>\n\nNo")},
    {"messages": [{"role": "system", "content": "Be brief."}, *turns("Hi", "Ho")]},
    {"messages": [{"role": "user", "content": [{"type": "text", "text": "In parts"}]}]},
    {
        "tools": [TOOL],
        "messages": [
            *turns("Is it warm?"),
            {"role": "assistant", "content": "", "tool_calls": [CALL]},
            {"role": "tool", "name": "weather", "tool_call_id": "123456789", "content": "22"},
            {"role": "assistant", "content": "Yes"},
        ],
    },
]


def folder_with(folder, template):
    special = ["<s>", "</s>", "<|im_start|>", "<|im_end|>", "<|eot_id|>", "<|end|>", "<end_of_turn>"]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.add_special_tokens(special)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"bos_token": "<s>", "eos_token": "</s>"}))
    (folder / "chat_template.jinja").write_text(template)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def check_renders_alike(folder, peer, chats):
    requests = [chat | {"add_generation_prompt": flag} for chat in chats for flag in (False, True)]
    rendered = 0
    for request, ours in zip(requests, ask(PROBE, folder, requests), strict=True):
        options = {key: value for key, value in request.items() if key != "messages"}
        try:
            theirs = peer.apply_chat_template(request["messages"], tokenize=False, **options)
        except (jinja2.TemplateError, TypeError):
            assert "error" in ours, request
            continue
        assert ours == {"text": theirs}, request
        rendered += 1
    assert rendered > 0


def test_smollm2_renders_alike():
    folder = downloaded("HuggingFaceTB/SmolLM2-135M-Instruct", "*.json")
    check_renders_alike(folder, AutoTokenizer.from_pretrained(folder), CHATS)


@pytest.mark.parametrize("file", sorted(TEMPLATES.glob("*.jinja")), ids=lambda file: file.stem)
def test_real_templates_render_alike(tmp_path, file):
    check_renders_alike(tmp_path, folder_with(tmp_path, file.read_text()), CHATS)


@pytest.mark.parametrize(
    "template",
    [
        "a\n  {% if true %}\n b \n  {%+ endif +%}\n {# c #}\n{{- ' d ' -}}\n e\r\n\n",
        "{{ 7 // -2 }} {{ -7 % 3 }} {{ 1 / 4 }} {{ 2.0 * 3 }} {{ 1e-5 }} "
        "{{ 1 + true }} {{ '-' * 3 ~ 1 }} {{ -1 | string }}",
        "{{ [1, 'it\\'s', none, {'a': {'b': 2.5}}, '\\u00e9\\n\\x00'] }} {{ 'a' 'b' }} {{ '\\d' }}",
        "{{ 'a\u00f1ob'[1:-1] }} {{ 'a\u00f1ob'[::-1] }} {{ [1, 2, 3][-5:9:2] }} "
        "{{ [1][3] }} {{ 'a\u00f1'[1] }} {{ [[5]].0.0 }}",
        "{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = 5 %}{{ x }}{% endfor %}{{ x }}{{ i }}",
        "{% for a, b in {'x': 1, 'y': 2, 'z': 3}.items() if b != 2 %}{{ a }}"
        "{{ loop.revindex }}{{ loop.last }}{% endfor %}",
        "{% for i in range(9, 0, -2) %}{% if i == 7 %}{% continue %}{% elif i < 4 %}"
        "{% break %}{% endif %}{{ i }}{% endfor %}",
        "{% for i in nothing %}a{% else %}b{% endfor %}{{ 'c' if nothing }}{{ nothing or 'd' }}{{ 0 and 1 }}",
        "{% macro m(n, s='x') %}{{ s }}{{ m(n - 1, s=s ~ n) if n }}{% endmacro %}"
        "{% set t %} {{ m(2) }} {% endset %}{{ t | trim }}",
        "{{ {'b': [1, {}], 'a': '\u00e9'} | tojson(indent=2, sort_keys=true) }}"
        "{{ ['\u00e9', 1] | tojson(true, separators=[',', ':']) }}",
        "{{ ['b', 'A', 'a'] | sort | unique | map('upper') | join('+') }} "
        "{{ [{'k': 1}, {}] | selectattr('k', 'defined') | list }}",
        "{{ ' a  b '.split() }} {{ 'a,b,c'.split(',', 1) }} "
        "{{ 'xxaxx'.rstrip('x') }} {{ 'aB c' | capitalize }} {{ '2.5' | int }}",
        "{{ 1 < 2 <= 2 }} {{ 1 < 3 < 2 }} {{ 2 < 1 < nothing.a }} {{ 1 == 1 not in [1] }}",
        "{{ dict({'a': 1, 'b': 2}, **{'a': 3}) }} {{ 'a,b,c'.split(',', **{'maxsplit': 1}) }}",
        "{{ [0, 1, 2] | select | list }} {{ ['a', 'b'] | reject('in', ['a']) | list }}",
        "{{ 4 is divisibleby 2 }} {{ 1 is not in [2] }} {{ 'a' not in 'b' }} "
        "{{ none | default('n') }} {{ '' | default('n', true) }}",
    ],
)
def test_the_language_renders_alike(tmp_path, template):
    check_renders_alike(tmp_path, folder_with(tmp_path, template), CHATS[:1])


def replies_of(folder, template, messages):
    folder_with(folder, template)
    return ask(PROBE, folder, [{"messages": messages, "replies": True}])[0]


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("smollm2", "assistant<|im_end|>", "end<|im_end|>"),
        ("qwen2_5", "assistant<|im_end|>", "end<|im_end|>"),
        # It gives only the last reply a place for reasoning, which the model must then write too.
        ("qwen3", "assistant<|im_end|>", "<think>\n\n</think>\n\nend<|im_end|>"),
        ("llama3_2", "assistant<|eot_id|>", "end<|eot_id|>"),
        ("phi3", "assistant<|end|>", "end<|end|>"),
        ("gemma", "assistant<end_of_turn>", "end<end_of_turn>"),
        ("mistral", "assistant</s>", "end</s>"),
        ("smollm2_training", "assistant<|im_end|>\n", "end<|im_end|>\n"),
    ],
)
def test_replies_are_found_without_their_headers(tmp_path, name, first, last):
    template = (TEMPLATES / f"{name}.jinja").read_text()
    assert replies_of(tmp_path, template, turns("end", "assistant", "assistant", "end")) == {"replies": [first, last]}


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ messages | map(attribute='content') | join }}", "cannot tell where message 2 lies"),
        ("\n{% include 'other' %}", "line 2: the tag include is not supported"),
        ("{{ messages | groupby('role') }}", "the filter groupby is not supported"),
        ("{{ messages.append(1) }}", "the method append of list is not supported"),
        ("{{ ''.__class__.__mro__ }}", "undefined"),
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "limit of 5000000 steps"),
        ("{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s + n.s %}{% endfor %}", "limit"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "too deeply"),
        ("{{ " + "(" * 999 + ")" * 999 + " }}", "nested deeper"),
    ],
    ids=range(10),
)
def test_what_cannot_be_rendered_is_named(tmp_path, template, message):
    assert message in replies_of(tmp_path, template, turns("a", "b"))["error"]
