import random
import re

import pytest

from raven.secret_rules import NEVER_SPANNED
from raven.secrets import masked, secrets_in, secrets_in_each

# The secret stands between the bars.
SECRETS = {
    "email": [
        "Write to |ann.lee+work@mail.example.org|.",
        "<|o_k@b.example|>, please",
        "请发到|li.wei@example.cn|谢谢",
    ],
    "phone": [
        "Ring |+44 20 7946 0958|.",
        "on |+14155550132| today",
        "|(415) 555-0132|",
        "or |555-123-4567|.",
        "or |1-800-555-0199|.",
        "London |020 7946 0958|,",
        "Paris |01 42 68 53 00|",
        "My phone number is |4155550132|.",
        "Call me at |555-0132|.",
        "电话是|+86 138 1234 5678|。",
    ],
    "card": [
        "|4111 1111 1111 1111| 12/29",
        "card |5500-0000-0000-0004|.",
        "|378282246310005|",
        "卡号|4111111111111111|。",
    ],
    "account": [
        "to |DE89 3704 0044 0532 0130 00| and",
        "|GB82 WEST 1234 5698 7654 32|.",
        "|GB82WEST12345698765432|",
        "SSN |536-90-4399|",
        "Account no. |88213409|,",
        "your account number is |AC-5512-9034|.",
    ],
    "ip": [
        "from |203.0.113.42|.",
        "|10.0.0.12|:8080",
        "the server at |8.8.4.4|",
        "|2001:db8::8a2e:370:7334|.",
    ],
    "key": [
        "is |sk-QwErTyUiOpAs|.",
        "is |sk-qwertyuiopas|.",
        "|sk-proj-a1B2c3D4e5F6g7H8|",
        "|AKIAIOSFODNN7EXAMPLE|",
        "sent |q7Zt2Xw9-Lm4Vb8_Rk3Jd6Hc| twice",
        'api_key = "|9f86d081884c7d65|"',
        "The password is |hunter22|.",
        "Authorization: Bearer |a8f5f167f44f4964|",
        "use |Zx81kQp0Lm3vT7nB2aWe9RyU| here",
    ],
}
HARMLESS = [
    "From 1999 to 2004, and 2001 2002 2003 2004, or 1914-1918.",
    "version 10.15.7.2, Linux 2.6.32.59, section 3.1.2.1, v1.2.3.44 and 1.3.6.1.4.1.311",
    "ISBN 978-0-306-40615-7, ISBN 0-306-40615-2, ISBN 0306406152 and 9780306406157",
    "on 2024-03-15 at 12:30:45, or 1710505845000, or 01-02-2024",
    "pi is 3.1415926535897932 and it costs 1,234,567,890 or +1.5 or +12 345",
    "4111 1111 1111 1112 fails its check, as DE00 3704 0044 0532 0130 00 does",
    "127.0.0.1, 0.0.0.0, 255.255.255.0 and 300.1.2.3",
    "sk-learn, task-management-system, hf_hub_download and sk-xxxxxxxxxxxxxxxx",
    "sha256WithRSAEncryption, getElementsByTagNameNS2 and commit 9f86d081884c7d659a2feaa0c55ad015",
    "dot1dTpPortOutFrames is 0x428A2F98D728AE22ll",
    "the key is important; password: required; token = tokens[12]; key=self.value1",
    "logo@2x.png, git@host.example:a/b.git, @decorator.method and a @ b",
    "the account 2019 2020, call 12 people, 100 200 300 4000 5000",
]


@pytest.mark.parametrize(("kind", "marked"), [(k, m) for k in SECRETS for m in SECRETS[k]])
def test_each_kind_is_found_whole_and_masked(kind, marked):
    before, secret, after = marked.split("|")
    text = before + secret + after
    assert [(s.kind, text[s.start : s.end]) for s in secrets_in(text)] == [(kind, secret)]
    assert secrets_in_each([text]) == {0: secrets_in(text)}
    assert masked(text) == before + re.sub(".", "•", secret) + after


def test_searching_in_pieces_finds_what_searching_the_whole_does():
    draw = random.Random(0)
    lines = [marked.replace("|", "") for kind in SECRETS for marked in SECRETS[kind]]
    texts = []
    for line in lines:
        for cut in range(len(line) + 1):
            gap = NEVER_SPANNED if draw.random() < 0.8 else NEVER_SPANNED * 2
            texts.append(f"é the {line[:cut].rstrip()}{gap}{line[cut:].lstrip()}")
    found = secrets_in_each(texts)
    assert [found.get(number, []) for number in range(len(texts))] == list(map(secrets_in, texts))
    assert sum(map(len, found.values())) > len(lines)


@pytest.mark.parametrize("text", HARMLESS)
def test_what_is_no_secret(text):
    assert [text[secret.start : secret.end] for secret in secrets_in(text)] == []


def test_a_private_key_is_masked_to_its_end():
    body = [
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQ",
        "aaaabbbbccccddddeeeeffffgggghhhh",
    ]
    shown = masked("\n".join(["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"]))
    assert not any(line in shown for line in body)
