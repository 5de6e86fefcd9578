"""What credentials look like. Only forms that prose does not take by chance are listed."""

_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/]"
_URL_SAFE = r"[\w-]"

# The kind, its prefixes, and a pattern without groups for the 20 or more characters that follow.
PREFIXED = (
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{36,}"),
    ("a GitHub token", "ghs_ ghu_", rf"{_ALNUM}{{1,30}}_eyJ[\w.-]{{30,}}[\w-]"),
    ("a GitHub token", "ghs_ ghu_", r"eyJ[\w.-]{30,}[\w-]"),
    ("a GitHub token", "github_pat_", r"\w{50,}"),
    (
        "a GitLab token",
        "glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- glwt- glsoat- "
        "glffct-",
        _URL_SAFE + "{20,}",
    ),
    ("an Anthropic key", "sk-", r"ant-[\w-]{32,}"),
    ("an OpenAI key", "sk-", r"(?:proj|svcacct|admin)-[\w-]{32,}"),
    ("an OpenRouter key", "sk-", r"or-[\w-]{32,}"),
    ("an API key that starts with sk-", "sk-", rf"(?:[a-z]{{2,4}}-)?{_ALNUM}{{32,}}"),
    ("a Google API key", "AQ.", _URL_SAFE + "{40,}"),
    ("a Google OAuth secret", "GOCSPX-", _URL_SAFE + "{24,}"),
    ("a Google OAuth token", "ya29.", rf"(?:[a-z]\.)?{_URL_SAFE}{{40,}}"),
    ("an Amazon Bedrock key", "bedrock-api-key-", _BASE64 + "{100,}"),
    ("a Slack token", "xoxa- xoxb- xoxc- xoxp- xoxr- xoxs- xoxe- xwfp-", r"\d+-[\w-]{16,}"),
    ("a Slack token", "xapp-", r"\d-[\w-]{30,}"),
    ("a Slack token", "xoxd-", r"[\w%+/]{40,}"),
    ("a Slack webhook", "hooks.slack.", r"com/(?:services|workflows|triggers)/[\w/]{40,}"),
    ("a Discord webhook", "discord. discordapp.", r"com/api/webhooks/\d{17,20}/[\w-]{60,}"),
    ("a Stripe key", "sk_live_ rk_live_", _ALNUM + "{20,}"),
    ("a webhook signing secret", "whsec_", _BASE64 + "{32,}"),
    ("a Hugging Face token", "hf_", _ALNUM + r"{34}\b"),
    ("a Groq key", "gsk_", _ALNUM + "{48,}"),
    ("an xAI key", "xai-", _ALNUM + "{60,}"),
    ("a Perplexity key", "pplx-", _ALNUM + "{40,}"),
    ("a Tavily key", "tvly-", rf"(?:dev-|prod-)?{_ALNUM}{{30,}}"),
    ("a Notion token", "ntn_", _ALNUM + "{40,}"),
    ("a Linear key", "lin_api_", _ALNUM + "{40,}"),
    ("a Supabase key", "sb_secret_", _URL_SAFE + "{30,}"),
    ("a Supabase key", "sbp_", _ALNUM + "{40,}"),
    ("a Cloudflare token", "cfut_ cfat_", _ALNUM + "{40,}"),
    ("a Vercel token", "vcp_ vck_", _ALNUM + "{40,}"),
    ("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("a 1Password token", "ops_", rf"eyJ{_BASE64}{{100,}}"),
    ("an npm token", "npm_", _ALNUM + r"{36}\b"),
    ("a PyPI token", "pypi-", r"AgE[\w-]{50,}"),
    ("a Tailscale key", "tskey-", r"[a-z]+-\w{8,}-\w{16,}"),
    ("an age key", "AGE-SECRET-KEY- AGE-SECRET-KEY-PQ-", "1[A-Z0-9]{50,}"),
)

# An AWS secret key has no mark of its own, so it is known by the label before it.
_AWS_SECRET = (
    r"(?i:(?:[ _-]?access)?[ _-]?key|(?<=aws.secret))(?: \[\w+\])?[^\w+/]{1,12}"
    rf"((?={_BASE64}{{0,39}}[A-Z])(?={_BASE64}{{0,39}}[a-z]){_BASE64}{{40}})(?![\w+/=])"
)

# The kind, and a pattern whose one group is the secret. Each starts with plain text, which lets the
# search skip through a note quickly.
UNPREFIXED = (
    (
        "a private key",
        r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?>(?:[\s>]|\\[rn]|[A-Za-z-]{1,20}: [^\n]{0,200}\n){0,200})"
        r"[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s>\\]{0,1000})",
    ),
    ("an AWS access key", r"(A[KS]IA(?<!\w....)[A-Z0-9]{16})\b"),
    ("an AWS secret key", "cret(?<=[Ss]ecret)" + _AWS_SECRET),
    ("an AWS secret key", "CRET(?<=SECRET)" + _AWS_SECRET),
    ("an Amazon Bedrock key", rf"(ABSKQmVkcm9ja0FQSUtleS{_BASE64}{{60,}})"),
    ("a Google API key", r"(AIza(?<!\w....)[\w-]{35})(?![\w+/-])"),
    ("a Google OAuth token", r"(1//0(?<![\w+/]....)[\w-]{60,})(?![\w+/])"),
    ("a Telegram bot token", r"(:AA(?<=\d{8}:AA)[\w-]{33})(?![\w-])"),
    (
        "a Discord bot token",
        rf"\.(?=[\w-]{{6}}\.)(?:(?<=\b[MNO]{_ALNUM}{{23}}\.)|(?<=\b[MNO]{_ALNUM}{{25}}\.))"
        r"([\w-]{6}\.[\w-]{27,})",
    ),
)
