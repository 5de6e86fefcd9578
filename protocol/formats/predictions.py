"""memory/predictions.md (§2.4)."""

import re
from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from protocol.formats.dates import Mention, certain, find_dates
from protocol.formats.records import Record, read_records
from protocol.formats.text import words

CONFIDENCES = ("High", "Medium", "Low")
EXPIRED = "[expired]"
_MAIN_LABELS = ("decision", "prediction", "confidence", "outcome")
_LABELS = (*_MAIN_LABELS, "delta", "lesson")
_BLANK = re.compile(r"|tbd|tba|todo|pending|open|to be \w+(?: in)?|(?:fill in|actual result).*")


class Prediction(Struct):
    record: Record
    mentions: list[Mention]

    @property
    def day(self) -> date | None:
        return next(iter(certain(self.mentions)), None)

    @property
    def confidence(self) -> str:
        """The confidence, without any remark after it as in `High (80%)`."""
        text = self.record.get("confidence")
        return words(re.split(r"[(,;.\n—–]| - ", text, maxsplit=1)[0]).capitalize()

    @property
    def is_open(self) -> bool:
        text = self.record.get("outcome").partition("\n")[0].strip("*_` ")
        bracketed = re.fullmatch(r"\[[^\]]*\]|<[^>]*>", text)
        return says_nothing(text) or bool(bracketed and not words(text).startswith("expired"))


class PredictionFile(Struct):
    predictions: list[Prediction]
    calibrated: bool


def says_nothing(outcome: str) -> bool:
    return bool(_BLANK.fullmatch(words(outcome))) and not re.search("[✅❌✓✔✗✘👍👎]", outcome)


def read_predictions(lines: Sequence[str], today: date) -> PredictionFile:
    predictions, calibrated = [], False
    for record in read_records(lines, _LABELS):
        mentions = find_dates(record.heading, today)
        filled = any(label in record.values for label in _MAIN_LABELS)
        if not filled and "calibration" in record.heading.lower():
            calibrated |= record.level > 1
        elif "YYYY" not in record.heading and (filled or (mentions and record.level == 3)):
            predictions.append(Prediction(record, mentions))
    return PredictionFile(predictions, calibrated)
