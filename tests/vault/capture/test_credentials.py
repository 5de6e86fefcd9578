"""Each provider's form is found and named, with made-up values that no scanner takes for leaks."""

import pytest

from tests.support.vaults import meet
from vault.guards.secrets import private_name, sightings

R = "q7Lm2Zp9Rt4Vb8Nc3Kd6Wf1Hs5Jg0Ye7Ua2Xi9Oo4Pl" * 4
AWS = f"{R[:13]}/{R[13:25]}+{R[25:38]}"
FORMS = [
    ("GitHub", f"ghs_12345_eyJ{R[:30]}.eyJ{R}.{R[:40]}-{R[:40]}"),
    ("GitHub", f"github_pat_{R[:22]}_{R[:59]}"),
    ("GitLab", f"glrt-{R[:20]}"),
    ("GitLab", f"glpat-{R[:30]}.01.{R[:9].lower()}"),
    ("GitLab", f"acme-gldt-{R[:20]}"),
    ("Google", f"AQ.Ab8{R[:20]}_{R[:26]}"),
    ("Google", f"GOCSPX-{R[:28]}"),
    ("Google", f"ya29.a0{R}"),
    ("Google", f"1//0g{R[:98]}"),
    ("Slack", f"xapp-1-A0{R[:9].upper()}-1234567890123-{R[:64].lower()}"),
    ("Slack", f"xoxe-1-{R[:146]}"),
    ("Slack", f"xoxe.xoxb-1-{R[:164]}"),
    ("Slack", f"https://hooks.slack.com/services/T0{R[:9]}/B0{R[:9]}/{R[:24]}"),
    ("AWS secret", f"aws_secret_access_key = {AWS}"),
    ("AWS secret", f"export AWS_SECRET_ACCESS_KEY='{AWS}'"),
    ("AWS secret", f'"SecretAccessKey": "{AWS}"'),
    ("AWS secret", f"AWS Secret Access Key [None]: {AWS}"),
    ("AWS secret", f"| **AWS secret** | `{AWS}` |"),
    ("Bedrock", f"ABSKQmVkcm9ja0FQSUtleS{R[:110]}"),
    ("Bedrock", f"bedrock-api-key-{R}"),
    ("Discord", f"MT{R[:24]}.G{R[:5]}.{R[:38]}"),
    ("Discord", f"https://discord.com/api/webhooks/{'123456789' * 2}/{R[:68]}"),
    ("Anthropic", f'"first\\nsk-ant-oat01-{R[:95]}"'),
    ("OpenRouter", f"sk-or-v1-{R[:64]}"),
    ("Groq", f"gsk_{R[:52]}"),
    ("xAI", f"xai-{R[:80]}"),
    ("Perplexity", f"pplx-{R[:48]}"),
    ("Tavily", f"tvly-dev-{R[:32]}"),
    ("Notion", f"ntn_{R[:46]}"),
    ("Linear", f"lin_api_{R[:40]}"),
    ("Supabase", f"sb_secret_{R[:22]}_{R[:8]}"),
    ("Cloudflare", f"cfut_{R[:48]}"),
    ("Vercel", f"vck_{R[:56]}"),
    ("SendGrid", f"SG.{R[:22]}.{R[:43]}"),
    ("1Password", f"ops_eyJ{R}"),
    ("signing secret", f"whsec_{R[:32]}"),
    ("npm", f"npm_{R[:36]}"),
    ("PyPI", f"pypi-AgE{R}"),
    ("Tailscale", f"tskey-auth-{R[:12]}-{R[:32]}"),
    ("age", f"AGE-SECRET-KEY-1{R[:58].upper()}"),
]


@pytest.mark.parametrize(("kind", "text"), FORMS, ids=[kind for kind, _ in FORMS])
def test_a_credential_is_named_with_its_line(kind, text):
    for ending in ("\n", "\r\n", "\r"):
        [found] = sightings(ending.join(["# Keys", "", f"Use {text}.", ""]).encode()).values()
        assert (found.line, kind in found.kind) == (3, True)


def test_a_hold_names_the_line_and_kind_of_each_credential_that_is_new(a):
    old = f"gsk_{R[:52]}\n"
    a.save("n.md", old).vault.release("n.md")
    a.settle().save("n.md", f"ntn_{R[:46]}\n{old}\nghp_{R[:36]}")
    assert a.vault.holds()["n.md"].reason == (
        "It holds a credential: a Notion token on line 1, a GitHub token on line 4."
    )


def test_a_large_file_has_its_line_too_and_is_held_once(a):
    a.save("export.log", "a line\n" * 400_000 + f"ghp_{R[:36]}\n")
    assert "a GitHub token on line 400001." in a.vault.holds()["export.log"].reason
    a.vault.release("export.log")
    assert a.settle().append("export.log", "more\n").held == {}


@pytest.mark.parametrize("shared", [10 * 2**18, 10 * 2**18 + 7, 10 * 2**18 - 7])
def test_a_credential_that_an_append_completes_is_held_with_its_line(a, shared):
    start = ("a line\n" * 370_000).ljust(shared - 13) + f" ghp_{R[:8]}"
    assert a.save("agent.log", start).held == {}
    a.append("agent.log", f"{R[8:36]}\n" + "more\n" * 100_000)
    assert "a GitHub token on line 370001." in a.vault.holds()["agent.log"].reason


def test_a_credential_written_into_the_middle_of_a_large_file_is_held(a):
    half = "a line\n" * 200_000
    a.save("agent.log", half + half).save("agent.log", f"{half}ghp_{R[:36]}\n{half[41:]}")
    assert "a GitHub token on line 200001." in a.vault.holds()["agent.log"].reason


@pytest.mark.parametrize(
    "text",
    [
        "glrt-runner-token-goes-here-after-setup",
        "xapp-1-...-authenticationProviders",
        f"See the FAQ.{R[:50]}",
        "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
        f"Rotated the secret key: {'0123abcd' * 5}",
        "aws_secret_access_key = ${AWS_SECRET_ACCESS_KEY_FROM_THE_ENVIRONMENT}",
        "https://hooks.slack.com/services/T00000000/B00000000/" + "X" * 24,
        f"sb_publishable_{R[:31]}",
    ],
)
def test_a_lookalike_is_none(text):
    assert sightings(text.encode()) == {}


def test_a_file_of_environment_variables_is_held_by_its_name(a, b):
    meet(a.save("deploy/prod.env", "PASSWORD=hunter2\n"), b)
    assert (a.held, b.files) == ({"deploy/prod.env": "private"}, {})
    assert all(map(private_name, ("Keys.ENV", "app.env.local", "app.env.test.local", "a.env.old")))
    assert not any(map(private_name, ("app.env.example", "process.env.md", "dev.env/a.md", "env")))
