"""The two networks, in the order in which they speak: which mentions each takes, and what it reads."""

from kgemb.linker.neural.comments import reply_cases
from kgemb.linker.neural.passages import context_cases
from kgemb.linker.neural.shortlist import Shortlist
from kgemb.linker.rounds import Ranking

CONTEXT, REPLY = "context", "reply"
READERS = {CONTEXT: context_cases, REPLY: reply_cases}


def shortlist_for(kind: str, ranking: Ranking) -> Shortlist:
    """Text with a focus is left to the focal model, of which the networks have seen nothing."""
    batch = ranking.batch
    setting, document = batch.setting, batch.cluster_document
    named = ranking.unsettled & ~(batch.is_anaphor & setting.placed[document])
    return Shortlist(
        ranking, (named if kind == CONTEXT else setting.replies[document]) & (setting.focus < 0)[document]
    )
