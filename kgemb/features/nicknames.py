"""What a person is called for short where names have no spaces: 范冰冰 is 冰冰, 小范 or 范小姐."""

import re
from functools import cache

from kgemb.features.wording import Wording


def given_name(name: str, wording: Wording) -> str | None:
    """What follows the surname, if this folded text is shaped like a person's name."""
    found = _shape(wording).fullmatch(name)
    return found[2] if found else None


def short_names(name: str, wording: Wording) -> list[str]:
    """Empty if the name is no person's. A foreign one has parts, between which the folded text has spaces."""
    if len(parts := name.split()) > 1:
        return [parts[0], parts[-1]] if len(parts) <= 4 and all(map(_HAN.fullmatch, parts)) else []
    if (given := given_name(name, wording)) is None:
        return []
    surname = name.removesuffix(given)
    forms = [given] if len(given) > 1 else []
    forms += [
        given[-1] * 2,
        *(prefix + part for prefix in wording.words("familiar") for part in (surname, given[-1])),
    ]
    return [
        form for form in [*forms, *(surname + title for title in wording.words("titles"))] if form != name
    ]


_HAN = re.compile("[\u3400-\u9fff]{2,}")


@cache
def _shape(wording: Wording) -> re.Pattern[str]:
    surnames = sorted(wording.words("surnames"), key=len, reverse=True)
    return re.compile(f"({'|'.join(surnames) or '(?!)'})([\u3400-\u9fff]{{1,2}})")
