"""Turns text into the tokens that are compared, the same way for a note and for a query."""

import re
import unicodedata

import Stemmer

CACHED_WORDS, CACHED_CHARS = 2**16, 40
HANGUL = "\uac00-\ud7a3"
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces, and Korean joins its
# particles to a word. Each of their characters is a token, so a word is found inside a longer run.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    f"\U00020000-\U0003134f{HANGUL}"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
# Marks that writers may leave out. Any other, such as a Hindi vowel sign, makes another word.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a"  # Arabic and Syriac vowels
    "\u093c\u00ad\u200d\u20e3\ufe00-\ufe0f\U000e0100-\U000e01ef]"  # nukta; hints for drawing
)
_TOKEN = re.compile(
    r"""[^ +#.]+
    | (?<=[a-z]) \+\+ | (?<=[a-z]) \+ (?![a-z0-9])  # C++, Disney+
    | (?<=\b[a-z]) \#                               # C#
    | (?<![^ ]) \. (?=[a-z])                        # .NET, .env
    """,
    re.VERBOSE,
)
# A question says "did she buy" where the note says "bought". Forms that are also common nouns,
# such as "left" and "rose", are not listed.
_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought,
catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank drunk,
drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found,
fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
go went gone goes, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
know knew known, lend lent, lose lost, make made, man men, mean meant, meet met, pay paid,
ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
steal stole stolen, swim swam swum, take took taken, teach taught, tell told, think thought,
throw threw thrown, understand understood, wake woke woken, wear wore worn, win won,
woman women, write wrote written
"""
_PLAIN_FORM = {form: row.split()[0] for row in _IRREGULAR.split(",") for form in row.split()}
_ENGLISH = Stemmer.Stemmer("english", 0)


class _Letters(dict[int, str]):
    """A table for str.translate that works out each character when it is first met."""

    def __missing__(self, code: int) -> str:
        bare = _OPTIONAL.sub("", unicodedata.normalize("NFD", chr(code)))
        letter = unicodedata.normalize("NFC", bare)
        if letter and unicodedata.category(letter[0])[0] not in "LMN":
            letter = " "
        elif _UNSPACED.match(letter):
            letter = f" {letter} "
        self[code] = letter
        return letter


# Signs that _TOKEN looks at, a letter of its own, and letters whose stroke is not a mark.
_LETTERS = _Letters(str.maketrans(dict(zip("+#.йłøđı", "+#.йlodi", strict=True))))


def folded(text: str) -> str:
    """The text in lower case, and in one spelling where Unicode has several."""
    return unicodedata.normalize("NFKC", text.replace("™", " ")).casefold()  # not "TM"


def tokens(text: str) -> str:
    """The text's tokens, each followed by one space."""
    return "".join(map(_WORDS.__getitem__, text.split()))


class _Words(dict[str, str]):
    """The tokens of each word met lately. Indexing is half again as slow with lru_cache."""

    def __missing__(self, word: str) -> str:
        found = _TOKEN.findall(folded(word).translate(_LETTERS))
        stems = _ENGLISH.stemWords([_PLAIN_FORM.get(token, token) for token in found])
        spaced = " ".join([*stems, ""])
        if len(self) >= CACHED_WORDS:
            self.clear()
        if len(word) <= CACHED_CHARS:
            self[word] = spaced
        return spaced


_WORDS = _Words()
