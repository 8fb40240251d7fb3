"""Whether a name in a reply means something that the earlier turns mentioned, or something close to that."""

import numpy as np

from kgemb.entity_store.spellings import popularity
from kgemb.features.bags import Bag
from kgemb.linker.naming import NAME
from kgemb.linker.rounds import Ranking
from kgemb.linker.setting.attention import most, over_comment, over_referents
from kgemb.linker.setting.referents import Spelling
from kgemb.linker.setting.surroundings import likeness

WEIGHTS = {
    "so_far": 4.0,
    "constant": 0.0,
    "probability": 0.0,
    "has_name": 0.0,
    "fame": 0.0,
    "lower": 0.0,
    "mentioned": 3.0,
    "mentions": 1.0,
    "salience": 0.0,
    "leads": 0.0,
    "same_name": 0.0,
    "shared_words": 2.0,
    "acronym": 5.0,
    "opening": 5.0,
    "referents": 0.0,
    "attended": 1.0,
    "attended_words": 1.0,
    "attended_graph": 1.5,
    "topic": 1.0,
    "comment": 0.5,
}


def score(ranking: Ranking) -> dict[str, np.ndarray]:
    batch, setting = ranking.batch, ranking.batch.setting
    wanted = batch.asked & ~batch.is_anaphor & setting.replies[batch.cluster_document]
    if not (wanted.any() and ranking.reopen(wanted)):
        return {}
    pairs = batch.pairs
    clusters, size = np.flatnonzero(pairs.sizes), len(pairs.entity)
    which, row = setting.rows_of(batch.cluster_document[clusters], focus=False)
    cluster, rows = clusters[which], setting.referents.where(row)
    referents = Bag.of(cluster, rows.entity, batch.size, rows.salience(-rows.stop))
    pair = pairs.find(cluster, rows.entity)
    cluster, rows, pair = cluster[pair >= 0], rows.where(pair >= 0), pair[pair >= 0]
    alike = likeness(Spelling(*(field[batch.clusters.head[cluster]] for field in batch.spelling)), rows)
    words, text = batch.words_around(), batch.text
    own_words = text.word_bag(batch.surface.owners(), batch.surface_words.word, batch.size)
    return {
        "so_far": ranking.scores[ranking.open].clip(-12, 12) / 4,
        "constant": np.ones(size),
        "probability": ranking.probabilities[ranking.open],
        "has_name": pairs.uses[:, NAME].any(axis=1),
        "fame": np.log1p(popularity(batch.store, pairs.entity)) / 6,
        "lower": ~batch.named[batch.clusters.head[pairs.cluster]],
        "mentioned": most(pair, rows.belief, size),
        "mentions": np.log1p(np.bincount(pair, rows.mentions * rows.belief, size)) / 2,
        "salience": np.sqrt(np.bincount(pair, rows.salience(-rows.stop), size)),
        "leads": most(pair, rows.leads * rows.belief, size),
        **{name: most(pair, values * rows.belief, size) for name, values in alike.items()},
        "referents": np.log1p(np.diff(referents.indptr))[pairs.cluster] / 3,
        **over_referents(batch, referents, text.embed_words(words) + text.embed_words(own_words)),
        "topic": batch.cosines("words", setting.topics, batch.cluster_document[pairs.cluster]),
        "comment": over_comment(batch, words),
    }
